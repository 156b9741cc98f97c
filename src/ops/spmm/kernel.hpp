// The contract of a kernel for a sparse matrix times a dense block. It keeps the promises of a matrix-vector kernel
// for each column.
#pragma once

#include <span>
#include <sparsewise/block.hpp>
#include <sparsewise/scalar.hpp>

#include "matrix/matrix.hpp"
#include "ops/kernel.hpp"

namespace sparsewise::spmm {

using planner::Resources;
using planner::Threading;

template <class T>
struct Input {
  Matrix<T> a;
  Order order;
  std::int64_t usual_columns;  ///< What to tune for. A call may bring any number.
};

/// Y = alpha A X + beta Y, in the input's order. The blocks have the right shapes and share no element.
template <class T>
struct Operands {
  const T* x;
  std::int64_t x_stride;
  T* y;
  std::int64_t y_stride;
  std::int64_t columns;
  T alpha;
  T beta;
};

/// A kernel's constructor takes `(const Input<T>&, const Resources&)`, and may throw NotApplicable.
template <class T>
class Plan : public planner::Plan {
 public:
  virtual void apply(const Operands<T>& operands) const = 0;
  /// Real values stay real. For complex ones it is `apply`.
  virtual void apply_complex(const Operands<std::complex<RealOf<T>>>& operands) const = 0;
  /// `a` has the planned pattern, and values that last only for this call. A kernel that cannot hold them throws
  /// NotApplicable before it changes anything, and the product is planned again.
  virtual void update_values(const Matrix<T>& a) = 0;
};

using Kernel = KernelOf<Input, Plan>;

std::span<const Kernel> kernels();

}  // namespace sparsewise::spmm
