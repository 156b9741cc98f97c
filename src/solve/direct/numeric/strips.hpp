// The layout of every dense block. Rows come in strips as tall as a cache line, and a strip stores its columns one
// after another, as far as its diagonal. That is the packed form of a matrix product's operands, so nothing is ever
// packed, and a substitution reads memory in order.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.hpp"

namespace sparsewise::solvers::direct {

/// The real numbers in a value.
template <class F>
constexpr int parts_of = ComplexScalar<F> ? 2 : 1;

/// The size of a value for pivoting. It is within √2 of the magnitude, and takes no square root.
template <class F>
RealOf<F> largest_part(F value) {
  return std::max(std::abs(std::real(value)), std::abs(std::imag(value)));
}

template <class F>
constexpr int strip_height = 64 / sizeof(F);

template <class F>
constexpr int whole_strips(int rows) {
  return (rows + strip_height<F> - 1) / strip_height<F> * strip_height<F>;
}

/// Columns [first, end) of a front's lower triangle. Within a strip, what lies above the diagonal is stored too.
template <class F>
struct Strips {
  static constexpr int height = strip_height<F>;

  F* data = nullptr;
  int first = 0;
  int end = 0;

  /// The values in the strips before that of `row`.
  [[nodiscard]] std::int64_t values_before(int row) const {
    const int top = static_cast<unsigned>(first) / height;
    const std::int64_t strips = static_cast<unsigned>(row) / height - top;
    const std::int64_t short_ones = std::min<std::int64_t>(strips, static_cast<unsigned>(end) / height - top);
    return height * (short_ones * (height * top - first) + height * short_ones * (short_ones + 1) / 2 +
                     (strips - short_ones) * (end - first));
  }

  [[nodiscard]] std::int64_t size(int rows) const { return first < end ? values_before(whole_strips<F>(rows)) : 0; }

  /// The same row's next column is `height` further on.
  [[nodiscard]] F* at(int row, int column) const {
    return data + (values_before(row) + std::int64_t{column - first} * height + static_cast<unsigned>(row) % height);
  }
};

/// Rows or columns of a front.
struct Span {
  int begin = 0;
  int end = 0;
};

}  // namespace sparsewise::solvers::direct
