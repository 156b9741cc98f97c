// One product of a caller's sparse matrix with a dense block, with no plan.
#pragma once

#include <cstdint>
#include <sparsewise/csr.hpp>

#include "ops/multiply/live.hpp"

namespace sparsewise::unplanned {

/// Steps are counted in elements. Those of X may be zero or negative.
template <class T>
struct Dense {
  T* data;
  std::int64_t row_step;
  std::int64_t column_step;
};

/// Y = alpha A X + beta Y, for blocks of `width` columns that have the right lengths and do not overlap.
/// T holds A's values; integers need double precision, and a real alpha. A in coordinate form must be transposed.
template <Scalar T>
struct Product {
  const LiveMatrix& a;
  Transpose transpose;
  Dense<const T> x;
  Dense<T> y;
  std::int64_t width;
  T alpha = 1;
  T beta = 0;
  int threads = 0;  ///< The most, or 0 for the default.
};

/// With `beta == 0` Y is not read, and with `alpha == 0` neither X nor A is.
template <Scalar T>
void compute(const Product<T>& product);

/// The work of a product whose blocks have rows of `row_bytes`, in entries of a product with a vector.
inline double work_of(const LiveMatrix& a, std::int64_t row_bytes) {
  constexpr double bytes_per_unit = 48;
  const double weight = row_bytes <= 8 ? 1 : 1 + static_cast<double>(row_bytes) / bytes_per_unit;
  return static_cast<double>(a.nnz + a.rows + a.cols) * weight;
}

}  // namespace sparsewise::unplanned
