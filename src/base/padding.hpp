// How packed formats tell padding from stored zeros.
//
// Padding must not be multiplied by x, where Inf or NaN would leak into a row that does not store
// that column. Masks kept beside the values would cost bytes and loads, so the mask is in the value:
// padding is negative zero, and a stored negative zero is packed as a positive one. No result
// changes, since every sum starts from +0, which absorbs a zero of either sign. A complex value is marked by its real
// part.
#pragma once

#include <cmath>
#include <complex>

namespace sparsewise {

/// The lanes of a `Pack`: one AVX-512 vector of doubles, or two AVX2 ones.
constexpr int pack_width = 8;

template <class T>
constexpr T padding = -T{0};

template <class T>
bool is_padding(T value) {
  return std::real(value) == 0 && std::signbit(std::real(value));
}

/// A matrix value as it is packed among padding.
template <class T>
constexpr T unlike_padding(T value) {
  return value + T{0};
}

}  // namespace sparsewise
