// Powers of two that bring a system near 1. They change no digit, and keep products and norms within range.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <sparsewise/scalar.hpp>

namespace sparsewise::solvers {

/// The 2-norms of v and W v, where W divides each row by its largest magnitude in A.
struct Norms {
  double plain = 0;
  double weighted = 0;
};

/// Multiplies by 2^exponent, in two steps since that power may itself be out of range.
template <class T>
class PowerOfTwo {
  using Real = RealOf<T>;

 public:
  explicit PowerOfTwo(int exponent)
      : first_(std::ldexp(Real{1}, clamped(exponent / 2))),
        second_(std::ldexp(Real{1}, clamped(exponent - exponent / 2))) {}

  T operator()(T number) const { return number * first_ * second_; }

 private:
  static int clamped(int exponent) {
    constexpr int limit = std::numeric_limits<Real>::max_exponent - 1;
    return std::clamp(exponent, -limit, limit);
  }

  Real first_;
  Real second_;
};

template <class T>
constexpr int harmless_exponent = std::numeric_limits<T>::max_exponent / 8;

/// A matrix needs no scaling if the largest magnitude of every row is harmless.
template <class T>
bool is_harmless(T magnitude) {
  return magnitude >= std::ldexp(T{1}, -harmless_exponent<T>) && magnitude <= std::ldexp(T{1}, harmless_exponent<T>);
}

/// The exponent by which to scale a matrix whose rows have these largest magnitudes, so that a typical row is near 1.
/// It is 0 for a matrix that is near enough, and takes no row out of range.
template <class T>
int exponent_for_matrix(std::span<const T> largest) {
  using Limits = std::numeric_limits<T>;
  constexpr int margin = 8;
  std::int64_t sum = 0;
  std::int64_t count = 0;
  int lowest = Limits::max_exponent;
  int highest = Limits::min_exponent;
  for (const T magnitude : largest) {
    if (magnitude == 0 || !std::isfinite(magnitude)) continue;
    const int exponent = std::ilogb(magnitude);
    sum += exponent;
    ++count;
    lowest = std::min(lowest, exponent);
    highest = std::max(highest, exponent);
  }
  const int typical = count == 0 ? 0 : static_cast<int>(sum / count);
  if (std::abs(typical) <= harmless_exponent<T>) return 0;
  return std::clamp(-typical, std::min(Limits::min_exponent + margin - lowest, 0),
                    std::max(Limits::max_exponent - margin - highest, 0));
}

}  // namespace sparsewise::solvers
