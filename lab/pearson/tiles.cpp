// A table is cut into tiles. Each column of a tile is summed less its first value, which takes an offset away before
// anything is squared, and the tiles' moments are merged. A column whose sums cannot be trusted is redone exactly.
#include "pearson/tiles.hpp"

#include <algorithm>
#include <cmath>

#include "base/value_types.hpp"
#include "pearson/pearson_sums.hpp"

namespace sparsewise::learn {
namespace {

// An outlier as a tile's first value cancels about as many bits as the logarithm of this.
constexpr std::int64_t tile_rows = 16384;
// A tile with more columns than one in this many that have gaps is summed again as a whole.
constexpr std::int64_t gaps_worth_a_pass = 16;

template <class T>
double first_finite(const DenseView<T>& x, std::int64_t col) {
  for (std::int64_t row = 0; row < x.rows; ++row) {
    if (std::isfinite(x(row, col))) return x(row, col);
  }
  return 0;
}

}  // namespace

template <class T>
void Tiles<T>::add(const DenseView<T>& x, std::span<const double> y, Moments* moments) {
  for (std::int64_t row = 0; row < x.rows; row += tile_rows) {
    const Range rows{row, std::min(row + tile_rows, x.rows)};
    const ShiftedTarget target(y.subspan(row, rows.size()),
                               first_finite(DenseView<double>{&y[row], rows.size(), 1}, 0));
    for (std::int64_t col = 0; col < x.cols; col += most_summed_columns) {
      add_tile(x.part(rows, {col, std::min(col + most_summed_columns, x.cols)}), target, moments + col);
    }
  }
}

template <class T>
void Tiles<T>::add_tile(const DenseView<T>& x, const ShiftedTarget& target, Moments* moments) {
  origins_.resize(x.cols);
  sums_.resize(x.cols);
  for (std::int64_t col = 0; col < x.cols; ++col) origins_[col] = first_finite(x, col);
  many_gaps_ = many_gaps_ || target.sums.count < static_cast<double>(x.rows);
  if (!many_gaps_) sum_without_gaps(x, target);
  if (many_gaps_) sum_columns(x, origins_.data(), target.values.data(), true, sums_.data());
  for (std::int64_t col = 0; col < x.cols; ++col) {
    if (const std::optional<Moments> quick = Moments::from_sums(sums_[col], origins_[col], target.origin)) {
      moments[col].merge(*quick);
    } else {
      moments[col].merge(Moments::exactly(x.part({0, x.rows}, {col, col + 1}), target.original));
    }
  }
}

template <class T>
void Tiles<T>::sum_without_gaps(const DenseView<T>& x, const ShiftedTarget& target) {
  sum_columns(x, origins_.data(), target.values.data(), false, sums_.data());
  const auto has_gap = [](const ShiftedSums& sums) { return std::isnan(sums.xx); };
  many_gaps_ = std::ranges::count_if(sums_, has_gap) * gaps_worth_a_pass > x.cols;
  for (std::int64_t col = 0; col < x.cols && !many_gaps_; ++col) {
    ShiftedSums& sums = sums_[col];
    if (has_gap(sums)) {
      sum_columns(x.part({0, x.rows}, {col, col + 1}), &origins_[col], target.values.data(), true, &sums);
    } else {
      sums = {target.sums.count, sums.x, target.sums.y, sums.xx, target.sums.yy, sums.xy};
    }
  }
}

SW_INSTANTIATE_CLASS(SW_REAL_TYPES, Tiles);

}  // namespace sparsewise::learn
