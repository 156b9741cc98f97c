// The types that a matrix's values may have.
#pragma once

#include <complex>
#include <concepts>

namespace sparsewise {

template <class T>
concept RealScalar = std::same_as<T, float> || std::same_as<T, double>;

template <class T>
concept ComplexScalar = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

template <class T>
concept Scalar = RealScalar<T> || ComplexScalar<T>;

/// `float` or `double`: the type of a value's real part and of its magnitude.
template <class T>
using RealOf = decltype(std::real(T{}));

}  // namespace sparsewise
