// The contract of a triangular-solve kernel. docs/reference/trsv.md lists its promises.
#pragma once

#include <span>
#include <sparsewise/scalar.hpp>

#include "matrix/triangle.hpp"
#include "ops/kernel.hpp"

namespace sparsewise::trsv {

using planner::Resources;
using planner::Threading;

/// A kernel's constructor takes `(const TriangleMatrix<T>&, const Resources&)`, and may throw NotApplicable.
/// The diagonal has been checked, and a transposed solve arrives already transposed.
template <class T>
class Plan : public planner::Plan {
 public:
  /// `x` is either `b` or apart from it.
  virtual void apply(const T* b, T* x) const = 0;
  /// The same for complex vectors. Real values stay real, and are read once.
  virtual void apply_complex(const std::complex<RealOf<T>>* b, std::complex<RealOf<T>>* x) const = 0;
  /// `a` has the planned pattern, and values that last only for this call.
  virtual void update_values(const TriangleMatrix<T>& a) = 0;
};

using Kernel = KernelOf<TriangleMatrix, Plan>;

std::span<const Kernel> kernels();

}  // namespace sparsewise::trsv
