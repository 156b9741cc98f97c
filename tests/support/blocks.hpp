#pragma once

#include <cmath>
#include <sparsewise/block.hpp>

#include "base/arithmetic.hpp"
#include "support/matrices.hpp"

namespace sparsewise::test {

/// A dense block of small whole numbers, with a gap after each line that nothing may write to.
template <class T>
struct Block {
  Block(std::int64_t height, std::int64_t width, Order arranged, std::int64_t gap)
      : rows(height),
        cols(width),
        order(arranged),
        stride(gap + (order == Order::row_major ? cols : rows)),
        values(small_integers<std::vector<T>>(stride * (order == Order::row_major ? rows : cols), gap)) {}

  T& at(std::int64_t row, std::int64_t col) { return values[place(row, col)]; }
  [[nodiscard]] T at(std::int64_t row, std::int64_t col) const { return values[place(row, col)]; }
  [[nodiscard]] BlockView<const T> input() const { return {rows, cols, values, order, stride}; }
  BlockView<T> output() { return {rows, cols, values, order, stride}; }

  [[nodiscard]] std::int64_t place(std::int64_t row, std::int64_t col) const {
    return order == Order::row_major ? row * stride + col : col * stride + row;
  }

  /// Whether a complex number that is not finite holds Inf or NaN depends on how it was multiplied.
  bool operator==(const Block& other) const {
    const auto is_lost = [](T value) { return ComplexScalar<T> ? !is_finite(value) : is_nan(value); };
    return std::ranges::equal(values, other.values, [&](T a, T b) { return a == b || (is_lost(a) && is_lost(b)); });
  }

  std::int64_t rows;
  std::int64_t cols;
  Order order;
  std::int64_t stride;
  std::vector<T> values;
};

}  // namespace sparsewise::test
