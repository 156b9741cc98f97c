// What a declared symmetry says about values.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "io/line_reader.hpp"
#include "io/matrix_file.hpp"

namespace sparsewise::io {

/// A(j, i), given A(i, j).
template <Scalar T>
T mirror_image(T value, Symmetry symmetry) {
  if (symmetry == Symmetry::hermitian) return conjugate(value);
  return symmetry == Symmetry::skew_symmetric ? -value : value;
}

/// Throws `BadLine` for a value on the diagonal that cannot be its own mirror image.
template <Scalar T>
void check_diagonal(T value, Symmetry symmetry) {
  if (symmetry == Symmetry::skew_symmetric && value != T{0}) {
    throw BadLine{"non-zero diagonal entry in a skew-symmetric matrix"};
  }
  if (symmetry == Symmetry::hermitian && std::imag(value) != 0) {
    throw BadLine{concat("a diagonal entry has the imaginary part ", std::imag(value),
                         ", but a Hermitian matrix has a real diagonal; make it 0, or declare the matrix symmetric if "
                         "its upper triangle is not conjugated")};
  }
}

/// Where A(col, row) is stored, in a square matrix with sorted rows.
template <Scalar T, Index I>
const T* find_mirror(const Csr<T, I>& a, std::int64_t row, std::int64_t col) {
  const auto end = a.col_idx.begin() + a.row_ptr[col + 1];
  const auto found = std::lower_bound(a.col_idx.begin() + a.row_ptr[col], end, row);
  return found != end && *found == row ? &a.values[found - a.col_idx.begin()] : nullptr;
}

/// The row and column of the first entry of such a matrix whose mirror image is missing or has another value.
template <Scalar T, Index I>
std::optional<std::pair<std::int64_t, std::int64_t>> first_asymmetry(const Csr<T, I>& a, Symmetry symmetry) {
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (I at = a.row_ptr[row]; at < a.row_ptr[row + 1]; ++at) {
      const T* mirror = find_mirror(a, row, a.col_idx[at]);
      if (mirror == nullptr || *mirror != mirror_image(a.values[at], symmetry)) return {{row, a.col_idx[at]}};
    }
  }
  return std::nullopt;
}

}  // namespace sparsewise::io
