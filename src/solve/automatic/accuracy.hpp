// How well a vector solves a system, computed from the matrix as it stands and from no plan.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "base/arithmetic.hpp"
#include "matrix/matrix.hpp"

namespace sparsewise::solvers {

/// The scaled forms divide each row by its largest magnitude.
struct Accuracy {
  double residual = 0;  ///< |b - A x| / |b|
  double scaled_residual = 0;
  double backward_error = 0;  ///< |b - A x| / | |A| |x| + |b| |
  double scaled_backward_error = 0;
};

template <Scalar V>
Accuracy accuracy_of(const Matrix<V>& a, std::span<const V> b, std::span<const V> x, int threads);

template <Scalar V>
double largest_in(std::span<const V> values) {
  double largest = 0;
  for (const V value : values) largest = std::max(largest, magnitude(value));
  return largest;
}

template <Scalar V>
double largest_in_row(const Matrix<V>& a, std::int64_t row) {
  return largest_in<V>({a.values + a.row_ptr[row], a.values + a.row_ptr[row + 1]});
}

/// The 2-norm, with no overflow or underflow on the way.
double norm_of(std::span<const double> vector);
double norm_of(std::span<const std::complex<double>> vector);

/// Row i of A y and of |A| |y|.
template <Scalar V>
struct RowProduct {
  V sum = 0;
  double magnitudes = 0;
};

template <Scalar V, class Vector>
RowProduct<V> row_product(const Matrix<V>& a, std::int64_t row, const Vector& element) {
  RowProduct<V> product;
  for (auto [entry, end] = a.entries(row); entry < end; ++entry) {
    const V term = a.values[entry] * element(a.col_idx[entry]);
    product.sum += term;
    product.magnitudes += magnitude(term);
  }
  return product;
}

}  // namespace sparsewise::solvers
