#include "pearson/pearson_moments.hpp"

#include <cmath>

namespace sparsewise::learn {
namespace {

// The parts of a merged side's spread: each half's own, and the distance between their means.
struct Shares {
  double first = 0;
  double second = 0;
  double between = 0;
};

Shares merge_side(Moments::Side& side, double count, const Moments::Side& other, double other_count) {
  const double step = (other.origin - side.origin) + (other.mean - side.mean);
  const double other_share = other_count / (count + other_count);
  const double between = step * std::sqrt(count * other_share);
  const double spread = std::hypot(std::hypot(side.spread, other.spread), between);
  const Shares shares = spread == 0 ? Shares{} : Shares{side.spread / spread, other.spread / spread, between / spread};
  side.mean += step * other_share;
  side.spread = spread;
  return shares;
}

}  // namespace

template <class T>
Moments Moments::exactly(const DenseView<T>& x, std::span<const double> y) {
  using Wide = long double;
  const auto for_each_pair = [&](const auto& visit) {
    for (std::int64_t row = 0; row < x.rows; ++row) {
      if (!std::isnan(x(row, 0)) && !std::isnan(y[row])) visit(static_cast<Wide>(x(row, 0)), static_cast<Wide>(y[row]));
    }
  };
  Moments moments;
  Wide x_mean = 0;
  Wide y_mean = 0;
  for_each_pair([&](Wide u, Wide v) {
    if (moments.count++ == 0) {
      moments.x.origin = static_cast<double>(u);
      moments.y.origin = static_cast<double>(v);
    }
    x_mean += u - moments.x.origin;
    y_mean += v - moments.y.origin;
  });
  if (moments.count == 0) return moments;
  x_mean /= moments.count;
  y_mean /= moments.count;
  Wide xx = 0;
  Wide yy = 0;
  Wide xy = 0;
  for_each_pair([&](Wide u, Wide v) {
    u = u - moments.x.origin - x_mean;
    v = v - moments.y.origin - y_mean;
    xx += u * u;
    yy += v * v;
    xy += u * v;
  });
  moments.x = {moments.x.origin, static_cast<double>(x_mean), static_cast<double>(std::sqrt(xx))};
  moments.y = {moments.y.origin, static_cast<double>(y_mean), static_cast<double>(std::sqrt(yy))};
  moments.r = xx == 0 || yy == 0 ? 0 : static_cast<double>(xy / std::sqrt(xx * yy));
  return moments;
}

template Moments Moments::exactly(const DenseView<float>&, std::span<const double>);
template Moments Moments::exactly(const DenseView<double>&, std::span<const double>);

void Moments::merge_both(Moments other) {
  const Shares u = merge_side(x, static_cast<double>(count), other.x, static_cast<double>(other.count));
  const Shares v = merge_side(y, static_cast<double>(count), other.y, static_cast<double>(other.count));
  r = r * u.first * v.first + other.r * u.second * v.second + u.between * v.between;
  count += other.count;
}

ShiftedTarget::ShiftedTarget(std::span<const double> target, double shift)
    : original(target), origin(shift), values(target.size()) {
  ShiftedSums total;
  for (std::size_t row = 0; row < target.size(); ++row) {
    const double value = values[row] = target[row] - origin;
    if (std::isnan(value)) continue;
    total.count += 1;
    total.y += value;
    total.yy += value * value;
  }
  sums = total;
}

}  // namespace sparsewise::learn
