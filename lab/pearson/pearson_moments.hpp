// What a correlation needs to know of some pairs (x, y), in a form that merges without cancellation.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "learn/dense_view.hpp"

namespace sparsewise::learn {

/// Sums over pairs of x and y, each less a value from its own range.
struct ShiftedSums {
  double count = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double yy = 0;
  double xy = 0;
};

struct Moments {
  struct Side {
    double origin = 0;  ///< A value near the data. Keeping it apart saves the digits that an offset would take.
    double mean = 0;    ///< Less the origin.
    double spread = 0;  ///< The root of the sum of squared deviations, which stays in range where that sum would not.
  };

  std::int64_t count = 0;
  Side x;
  Side y;
  double r = 0;  ///< Zero if a side is constant.

  /// Empty if the sums have overflowed, underflowed or cancelled too far to be trusted.
  static std::optional<Moments> from_sums(const ShiftedSums& sums, double x_origin, double y_origin);

  /// From the definition, in extended precision: slow, but right for any values. `x` has one column.
  template <class T>
  static Moments exactly(const DenseView<T>& x, std::span<const double> y);

  /// Takes in other pairs (Chan, Golub and LeVeque, 1979).
  void merge(const Moments& other) {
    if (count == 0) {
      // Copied as a whole, `other` would be stored and loaded in different widths, which stalls.
      count = other.count;
      x = {other.x.origin, other.x.mean, other.x.spread};
      y = {other.y.origin, other.y.mean, other.y.spread};
      r = other.r;
    } else if (other.count != 0) {
      merge_both(other);
    }
  }

  /// NaN where it is undefined.
  [[nodiscard]] double coefficient() const {
    const auto varies = [](const Side& side) { return side.spread > 0 && std::isfinite(side.spread); };
    return varies(x) && varies(y) ? std::clamp(r, -1.0, 1.0) : std::numeric_limits<double>::quiet_NaN();
  }

 private:
  static std::optional<Side> side_from(double count, double sum, double squares, double products, double origin);
  void merge_both(Moments other);
};

// These are inline because a wide table runs them for every column, where calls cost as much as a hundred rows.
inline std::optional<Moments::Side> Moments::side_from(double count, double sum, double squares, double products,
                                                       double origin) {
  constexpr double most_cancellation = 0x1p-17;  // Leaves 36 of a double's 53 bits.
  // Between these, no square that matters has left the range of a double.
  constexpr double least_squares = 1e-280;
  constexpr double most_squares = 1e280;
  if (squares == 0 && sum == 0 && products == 0) return Side{origin, 0, 0};
  const double mean = sum / count;
  const double centred = squares - sum * mean;
  if (squares > least_squares && squares < most_squares && centred > most_cancellation * squares) {
    return Side{origin, mean, std::sqrt(centred)};
  }
  return std::nullopt;
}

inline std::optional<Moments> Moments::from_sums(const ShiftedSums& sums, double x_origin, double y_origin) {
  if (sums.count == 0) return Moments{};
  const std::optional<Side> x = side_from(sums.count, sums.x, sums.xx, sums.xy, x_origin);
  const std::optional<Side> y = side_from(sums.count, sums.y, sums.yy, sums.xy, y_origin);
  if (!x || !y) return std::nullopt;
  const double spreads = x->spread * y->spread;
  return Moments{static_cast<std::int64_t>(sums.count), *x, *y,
                 spreads == 0 ? 0 : (sums.xy - sums.x * y->mean) / spreads};
}

/// A target less a value from its range, which is the form that the sums take.
struct ShiftedTarget {
  ShiftedTarget(std::span<const double> target, double shift);

  std::span<const double> original;
  double origin = 0;
  std::vector<double> values;
  ShiftedSums sums;  ///< Its `count`, `y` and `yy`, over the values that are not missing.
};

}  // namespace sparsewise::learn
