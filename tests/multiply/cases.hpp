#pragma once

#include <cstdint>
#include <random>
#include <sparsewise/csr.hpp>
#include <vector>

namespace sparsewise {

template <Scalar T>
std::vector<T> whole_numbers(std::int64_t count) {
  std::minstd_rand random(count + 1);
  const auto draw = [&] { return static_cast<RealOf<T>>(random() % 7) - 3; };
  std::vector<T> numbers(count);
  for (T& number : numbers) {
    number = draw();
    if constexpr (ComplexScalar<T>) number.imag(draw());
  }
  return numbers;
}

enum class Rows { equal, ragged, one_very_long };

/// Unsorted, with duplicates. No array has room to spare, so that a sanitizer sees any read beyond one.
template <Scalar T, Index I>
Csr<T, I> drawn(std::int64_t rows, std::int64_t cols, double mean_length, Rows kind) {
  std::minstd_rand random(rows + cols);
  std::geometric_distribution<I> ragged(1 / (mean_length + 1));
  Csr<T, I> a{rows, cols, Array<I>(rows + 1, 0)};
  for (std::int64_t row = 0; row < rows; ++row) {
    const I usual = kind == Rows::equal ? static_cast<I>(mean_length) : ragged(random);
    a.row_ptr[row + 1] = a.row_ptr[row] + (kind == Rows::one_very_long && row == rows / 2 ? 2500 : usual);
  }
  a.col_idx = Array<I>(a.row_ptr.back());
  for (I& col : a.col_idx) col = static_cast<I>(random() % cols);
  const std::vector<T> values = whole_numbers<T>(a.row_ptr.back());
  a.values = Array<T>(values.begin(), values.end());
  return a;
}

}  // namespace sparsewise
