// Arithmetic that reads the same for real and complex values. `std::conj` would make a real value complex.
#pragma once

#include <cmath>
#include <complex>
#include <sparsewise/scalar.hpp>
#include <type_traits>

namespace sparsewise {

/// T in double precision, and in single.
template <Scalar T>
using DoubleOf = std::conditional_t<ComplexScalar<T>, std::complex<double>, double>;
template <Scalar T>
using SingleOf = std::conditional_t<ComplexScalar<T>, std::complex<float>, float>;

template <Scalar T>
constexpr T conjugate(T value) {
  if constexpr (ComplexScalar<T>) {
    return {value.real(), -value.imag()};
  } else {
    return value;
  }
}

template <Scalar T>
constexpr RealOf<T> squared_magnitude(T value) {
  if constexpr (ComplexScalar<T>) {
    return value.real() * value.real() + value.imag() * value.imag();
  } else {
    return value * value;
  }
}

/// `std::abs`, which for a complex value is many times slower, as it always guards against overflow.
template <Scalar T>
RealOf<T> magnitude(T value) {
  if constexpr (ComplexScalar<T>) {
    const double square = squared_magnitude(DoubleOf<T>(value));
    if ((square > 1e-290 && square < 1e290) || value == T{0}) return static_cast<RealOf<T>>(std::sqrt(square));
  }
  return std::abs(value);
}

template <Scalar T>
bool is_finite(T value) {
  return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
}

template <Scalar T>
bool is_nan(T value) {
  return std::isnan(std::real(value)) || std::isnan(std::imag(value));
}

}  // namespace sparsewise
