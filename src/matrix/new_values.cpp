// New values that arrive in a whole matrix, whose rows may have been sorted or merged since it was planned.
#include <algorithm>
#include <atomic>
#include <sparsewise/error.hpp>
#include <vector>

#include "base/text.hpp"
#include "base/value_types.hpp"
#include "matrix/canonical.hpp"

namespace sparsewise {
namespace {

constexpr std::int64_t compare_grain = 16384;

// Gathers the differences without a branch, so that the loop is vectorised.
template <class Given, class Planned>
bool are_equal(std::span<const Given> given, const Planned* planned, int threads) {
  const int parts = threads_for(std::ssize(given), compare_grain, threads);
  std::atomic<bool> equal = true;
  parallel_for(parts, [&](int part) {
    const Range own = share(std::ssize(given), part, parts);
    std::common_type_t<Given, Planned> differences = 0;
    for (std::int64_t k = own.begin; k < own.end; ++k) differences |= given[k] ^ planned[k];
    if (differences != 0) equal = false;
  });
  return equal;
}

[[noreturn]] void refuse_pattern(const std::string& difference, Place place = {}) {
  throw Error(ErrorCode::invalid_matrix,
              concat("the pattern is not the planned one: ", difference, "; make a new plan"), std::move(place));
}

void require_same_entries(const Pattern& given, const Pattern& planned, bool transposed) {
  for (std::int64_t row = 0; row < planned.rows; ++row) {
    const std::span<const Column> own = given.columns(row);
    const std::span<const Column> known = planned.columns(row);
    const auto [found, expected] = std::ranges::mismatch(own, known);
    if (found == own.end() && expected == known.end()) continue;
    const bool is_new = expected == known.end() || (found != own.end() && *found < *expected);
    const std::int64_t col = is_new ? *found : *expected;
    refuse_pattern(is_new ? "this row has a new entry" : "this row lacks an entry", {.row = transposed ? col : row});
  }
}

}  // namespace

template <Index I>
bool CanonicalPattern::has_planned_layout(const PatternView<I>& a) const {
  if (std::ssize(a.col_idx) != callers_entries_) return false;
  if (in_callers_order()) {
    return pattern_.row_ptr.visit([&](const auto* row_ptr) { return are_equal(a.row_ptr, row_ptr, threads_); }) &&
           are_equal(a.col_idx, pattern_.col_idx, threads_);
  }
  check_entries(a, threads_);
  const Offsets destination = destination_.view();
  const int parts = threads_for(callers_entries_, compare_grain, threads_);
  std::atomic<bool> same = true;
  parallel_for(parts, [&](int part) {
    const Range rows = balanced_rows({a.rows, a.cols, a.row_ptr.data()}, part, parts, 1);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      for (I entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry) {
        const std::int64_t col = a.col_idx[entry];
        const std::int64_t place = destination[entry];
        const Range own = pattern_.entries(transposed_ ? col : row);
        if (place < own.begin || place >= own.end || pattern_.col_idx[place] != (transposed_ ? row : col)) same = false;
      }
    }
  });
  return same;
}

template <Scalar T, Index I>
std::span<const T> CanonicalPattern::values_of(const CsrView<T, I>& a, Array<T>& storage) const {
  const PatternView<I> view = checked_shape(a);
  const std::int64_t rows = transposed_ ? pattern_.cols : pattern_.rows;
  const std::int64_t cols = transposed_ ? pattern_.rows : pattern_.cols;
  if (a.rows != rows || a.cols != cols) {
    refuse_pattern(concat("the matrix is ", a.rows, " x ", a.cols, ", not ", rows, " x ", cols));
  }
  if (has_planned_layout(view)) return a.values;

  const CanonicalPattern given(view, true, threads_, transposed_ ? Transpose::yes : Transpose::no);
  require_same_entries(given.pattern(), pattern_, transposed_);
  Array<T> reordered;
  const T* values = given.with_values(a.values, reordered).values;
  storage.resize(callers_entries_);
  const Offsets destination = destination_.view();
  std::vector<bool> taken(pattern_.nnz());  // Of planned duplicates, the first takes the whole value.
  for (std::int64_t entry = 0; entry < callers_entries_; ++entry) {
    const std::int64_t place = in_callers_order() ? entry : destination[entry];
    storage[entry] = taken[place] ? T{0} : values[place];
    taken[place] = true;
  }
  return storage;
}

#define SW_VALUES_OF(T)                                                                                      \
  template std::span<const T> CanonicalPattern::values_of(const CsrView<T, std::int32_t>&, Array<T>&) const; \
  template std::span<const T> CanonicalPattern::values_of(const CsrView<T, std::int64_t>&, Array<T>&) const;
SW_INSTANTIATE(SW_VALUE_TYPES, SW_VALUES_OF);

}  // namespace sparsewise
