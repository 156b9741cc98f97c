#include "ops/multiply/largest/full_rows.hpp"

#include <algorithm>
#include <vector>

#include "base/memory.hpp"
#include "base/value_types.hpp"

namespace sparsewise::largest {
namespace {

// A dense row is the faster while it has fewer bytes than this for each nonzero.
constexpr std::int64_t most_bytes_per_entry = 48;
// Fewer uses would not repay the copy.
constexpr std::int64_t least_uses = 8;
constexpr std::int64_t least_budget = 1 << 20;

// The longest first.
std::vector<Column> rows_worth_copying(const Pattern& a, const Pattern& b, std::int64_t least_length) {
  std::vector<Column> rows;
  for (Column row = 0; row < b.rows; ++row) {
    if (b.length(row) >= least_length) rows.push_back(row);
  }
  if (rows.empty()) return rows;
  std::vector<std::uint8_t> uses(b.rows);
  for (const Column row : std::span(a.col_idx, a.nnz())) uses[row] += uses[row] < least_uses ? 1 : 0;
  std::erase_if(rows, [&](Column row) { return uses[row] < least_uses; });
  std::ranges::sort(rows, [&](Column left, Column right) { return b.length(left) > b.length(right); });
  return rows;
}

}  // namespace

template <RealScalar T>
FullRows<T>::FullRows(const Pattern& a, const Matrix<T>& b, double products, int threads)
    : stride_(ceil_div(b.cols, block_columns) * block_columns) {
  const std::int64_t row_bytes = stride_ * sizeof(T);
  const std::int64_t least_length = ceil_div(row_bytes, most_bytes_per_entry);
  if (b.cols == 0 || products < static_cast<double>(least_uses * (b.rows + a.nnz() + least_length))) return;
  std::vector<Column> rows = rows_worth_copying(a, b, least_length);
  const std::int64_t budget = std::max<std::int64_t>(least_budget, b.nnz() * (sizeof(Column) + sizeof(T)));
  rows.resize(std::min(std::ssize(rows), budget / row_bytes));
  if (rows.empty()) return;
  place_.assign(b.rows, -1);
  values_.resize(rows.size() * stride_);
  const int parts = threads_for(std::ssize(values_), 1 << 15, threads);
  parallel_for(parts, [&](int part) {
    const Range own = share(std::ssize(rows), part, parts);
    for (std::int64_t place = own.begin; place < own.end; ++place) {
      place_[rows[place]] = static_cast<std::int32_t>(place);
      T* copy = values_.data() + place * stride_;
      std::fill_n(copy, stride_, T{0});
      const Range entries = b.entries(rows[place]);
      for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) copy[b.col_idx[entry]] = b.values[entry];
    }
  });
}

SW_INSTANTIATE_CLASS(SW_REAL_TYPES, FullRows);

}  // namespace sparsewise::largest
