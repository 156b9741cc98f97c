#include "ops/multiply/live.hpp"

#include <algorithm>
#include <sparsewise/error.hpp>

#include "base/text.hpp"

namespace sparsewise::unplanned {
namespace {

template <Index I>
void check_coordinates(const I* index, std::int64_t count, std::int64_t limit) {
  const I* fault = std::find_if(index, index + count, [&](I each) { return each < 0 || each >= limit; });
  if (fault == index + count) return;
  throw Error(ErrorCode::invalid_matrix, concat("entry ", fault - index, " has the index ", *fault,
                                                ", which is out of range for a dimension of ", limit));
}

}  // namespace

// A binary search rises with its key even if the offsets do not, so the runs always cover the rows once.
Range LiveMatrix::balanced_lines(int part, int parts, std::int64_t row_cost) const {
  if (parts == 1 || form == Form::coordinates) return share(lines(), part, parts);
  const Offsets row_ptr = std::visit([](const auto& typed) { return Offsets(typed.rows); }, indices);
  const Range balanced = balanced_rows({rows, cols, row_ptr}, part, parts, row_cost);
  return {part == 0 ? 0 : balanced.begin, balanced.end};
}

std::int64_t LiveMatrix::first_entry(std::int64_t line) const {
  if (form == Form::coordinates) return line;
  return std::visit([&](const auto& typed) { return std::clamp<std::int64_t>(typed.rows[line], 0, nnz); }, indices);
}

std::int64_t LiveMatrix::column(std::int64_t entry) const {
  return std::visit([&](const auto& typed) { return std::clamp<std::int64_t>(typed.cols[entry], 0, cols); }, indices);
}

void LiveMatrix::refuse() const {
  const auto check = [&]<Index I>(const Indices<I>& typed) {
    if (form == Form::coordinates) {
      check_coordinates(typed.rows, nnz, rows);
      check_coordinates(typed.cols, nnz, cols);
    } else {
      check_entries(PatternView<I>{rows, cols, {typed.rows, typed.rows + rows + 1}, {typed.cols, typed.cols + nnz}}, 1);
    }
  };
  std::visit(check, indices);
  throw Error(ErrorCode::invalid_matrix, "the matrix's indices changed during the product");
}

}  // namespace sparsewise::unplanned
