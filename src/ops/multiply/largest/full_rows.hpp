// Dense copies of the fullest rows of B. In term counts a few common words make most of the products, and a dense row
// adds a vector of them in the time that a sparse one takes for one or two.
#pragma once

#include <cstdint>
#include <sparsewise/array.hpp>
#include <sparsewise/scalar.hpp>

#include "matrix/matrix.hpp"

namespace sparsewise::largest {

/// Sums are swept in whole blocks of this many columns.
constexpr std::int64_t block_columns = 64;

template <RealScalar T>
class FullRows {
 public:
  /// A B has about so many `products`. The copies take no more memory than B.
  FullRows(const Pattern& a, const Matrix<T>& b, double products, int threads);

  /// Null if the row has no copy. It is filled up with zeros to a whole block.
  [[nodiscard]] const T* find(std::int64_t row) const {
    return place_.empty() || place_[row] < 0 ? nullptr : values_.data() + place_[row] * stride_;
  }

 private:
  std::int64_t stride_;
  Array<std::int32_t> place_;
  Array<T> values_;
};

}  // namespace sparsewise::largest
