// Only stored entries are read. The zeros that a column leaves out all have the same value, so their share of each
// sum follows from the target's totals.
#include <algorithm>
#include <cmath>

#include "base/value_types.hpp"
#include "pearson/pearson.hpp"
#include "pearson/sparse_columns.hpp"

namespace sparsewise::learn {
namespace {

// Taking the missing rows off the target's total leaves too few digits if they held nearly all of it.
constexpr double least_target_left = 1e-3;

// A column that is mostly zeros has no offset. Any other is summed less one of its stored values.
template <class T, class I>
double origin_of(const SparseColumn<T, I>& column, std::size_t table_rows) {
  const auto first = std::ranges::find_if(column.values, [](T value) { return std::isfinite(value); });
  return 2 * column.rows.size() <= table_rows || first == column.values.end() ? 0 : *first;
}

template <class T, class I>
std::optional<Moments> from_entries(const SparseColumn<T, I>& column, const ShiftedTarget& target) {
  const double origin = origin_of(column, target.values.size());
  ShiftedSums sums = target.sums;
  double zeros = sums.count;
  double zeros_y = sums.y;
  for (std::size_t entry = 0; entry < column.rows.size(); ++entry) {
    const double x = column.values[entry] - origin;
    const double y = target.values[column.rows[entry]];
    if (std::isnan(y)) continue;
    zeros -= 1;
    zeros_y -= y;
    if (std::isnan(x)) {
      sums = {sums.count - 1, sums.x, sums.y - y, sums.xx, sums.yy - y * y, sums.xy};
    } else {
      sums = {sums.count, sums.x + x, sums.y, sums.xx + x * x, sums.yy, sums.xy + x * y};
    }
  }
  if (zeros > 0) {
    sums.x -= zeros * origin;
    sums.xx += zeros * origin * origin;
    sums.xy -= zeros_y * origin;
  }
  if (sums.yy < least_target_left * target.sums.yy) return std::nullopt;
  return Moments::from_sums(sums, origin, target.origin);
}

template <class T, class I>
Moments from_filled(const SparseColumn<T, I>& column, std::span<const double> target) {
  std::vector<T> filled(target.size());
  for (std::size_t entry = 0; entry < column.rows.size(); ++entry) filled[column.rows[entry]] = column.values[entry];
  return Moments::exactly(DenseView<T>{filled.data(), std::ssize(filled), 1}, target);
}

// Less its mean, so that an outlier in the first row does not send every column the slow way.
std::vector<double> standardised(std::span<const double> target) {
  const Moments::Side side = Moments::exactly(DenseView<double>{target.data(), std::ssize(target), 1}, target).y;
  const bool varies = side.spread > 0 && std::isfinite(side.spread);
  std::vector<double> values(target.begin(), target.end());
  for (double& value : values) {
    if (!std::isnan(value)) value = varies ? (value - side.origin - side.mean) / side.spread : 0;
  }
  return values;
}

}  // namespace

template <Scalar T, Index I>
std::vector<Correlation> pearson(const CsrView<T, I>& columns, std::span<const double> target, int threads) {
  const std::vector<double> centred = standardised(target);
  const ShiftedTarget shifted(centred, 0);
  return measure_columns(columns, target.size(), threads, [&](const SparseColumn<T, I>& column) {
    const std::optional<Moments> quick = from_entries(column, shifted);
    const Moments moments = quick ? *quick : from_filled(column, target);
    return Correlation{moments.coefficient(), moments.count};
  });
}

SW_INSTANTIATE_CSR_FUNCTION(SW_REAL_TYPES, pearson);

}  // namespace sparsewise::learn
