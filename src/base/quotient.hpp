// Division that overflows or underflows only if its result does. The compiler's complex division fails near both ends
// of the range, as in (1e308 + 1e308i) / (1e308 + 1e308i), and takes several real divisions one after another.
#pragma once

#include <complex>
#include <limits>

#include "base/arithmetic.hpp"

namespace sparsewise {

/// In a type whose range holds any product of two parts.
template <ComplexScalar T>
[[gnu::noinline, gnu::cold]] T wide_quotient(T dividend, T divisor) {
  using Wide = std::conditional_t<sizeof(RealOf<T>) < sizeof(double), double, long double>;
  static_assert(std::numeric_limits<Wide>::max_exponent > 4 * std::numeric_limits<RealOf<T>>::max_exponent);
  return T(std::complex<Wide>(dividend) / std::complex<Wide>(divisor));
}

/// 1 / `value`. A complex one is right to a few units in the last place of its larger part.
template <Scalar T>
T reciprocal(T value) {
  if constexpr (ComplexScalar<T>) {
    constexpr RealOf<T> least = std::numeric_limits<RealOf<T>>::min();
    const RealOf<T> square = squared_magnitude(value);
    return square >= least && square <= 1 / least ? conjugate(value) / square : wide_quotient(T{1}, value);
  } else {
    return 1 / value;
  }
}

/// Whether a value is finite, and large enough to have all of its digits. One part of a complex value may be smaller.
template <Scalar T>
bool is_normal(T value) {
  if constexpr (ComplexScalar<T>) {
    return is_finite(value) && (std::isnormal(value.real()) || std::isnormal(value.imag()));
  } else {
    return std::isnormal(value);
  }
}

/// `dividend / divisor`, as accurate as `reciprocal`. A complex dividend waits only for a multiplication.
template <Scalar Dividend, Scalar Divisor>
Dividend quotient(Dividend dividend, Divisor divisor) {
  if constexpr (ComplexScalar<Divisor>) {
    constexpr RealOf<Divisor> least = std::numeric_limits<RealOf<Divisor>>::min();
    const RealOf<Divisor> square = squared_magnitude(divisor);
    const Dividend result = dividend * (conjugate(divisor) / square);
    // If one of the four products overflows, so does a part, and so does their sum.
    const bool in_range = square >= least && square <= 1 / least && std::isfinite(result.real() + result.imag());
    return in_range ? result : wide_quotient(dividend, divisor);
  } else {
    return dividend / divisor;
  }
}

}  // namespace sparsewise
