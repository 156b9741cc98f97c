// Small matrices for conformance suites, built without the library's own code.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <sparsewise/csr.hpp>
#include <vector>

#include "base/random.hpp"

namespace sparsewise::test {

/// The columns of each row, as the caller would store them: in any order, perhaps repeated.
struct Shape {
  std::int64_t cols = 0;
  std::vector<std::vector<std::int64_t>> rows;
};

inline Shape shape_where(int rows, int cols, const std::function<bool(int, int)>& stored) {
  Shape shape{cols, std::vector<std::vector<std::int64_t>>(rows)};
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) {
      if (stored(row, col)) shape.rows[row].push_back(col);
    }
  }
  return shape;
}

/// Whole numbers from -4 to 4, in both parts if they are complex. Their sums are exact in any order, so answers can be
/// compared for equality.
template <class Vector>
Vector small_integers(std::size_t count, std::uint64_t seed) {
  Random random(seed);
  Vector numbers(count);
  using T = typename Vector::value_type;
  for (T& number : numbers) {
    number = static_cast<T>(random.below(9) - 4);
    if constexpr (ComplexScalar<T>) number.imag(random.below(9) - 4);
  }
  return numbers;
}

template <class T, class I>
Csr<T, I> matrix_of(const Shape& shape, std::uint64_t seed = 1) {
  Csr<T, I> a{.rows = std::ssize(shape.rows), .cols = shape.cols};
  for (const auto& row : shape.rows) {
    for (const std::int64_t col : row) a.col_idx.push_back(static_cast<I>(col));
    a.row_ptr.push_back(static_cast<I>(a.col_idx.size()));
  }
  a.values = small_integers<Array<T>>(a.col_idx.size(), seed);
  return a;
}

}  // namespace sparsewise::test
