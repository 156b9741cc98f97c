// The contract of a matrix-vector kernel. docs/how-to/add-a-kernel.md lists its promises.
#pragma once

#include <complex>
#include <span>
#include <sparsewise/scalar.hpp>

#include "matrix/matrix.hpp"
#include "ops/kernel.hpp"

namespace sparsewise::spmv {

using planner::Resources;
using planner::Threading;

/// y = alpha A x + beta y. The vectors have the right lengths and do not overlap.
template <class T>
struct Operands {
  const T* x;
  T* y;
  T alpha;
  T beta;

  [[nodiscard]] bool reads_y() const { return beta != T{0}; }
  /// Whether alpha has to be applied. A real product costs less than the test.
  [[nodiscard]] bool scales() const { return RealScalar<T> || alpha != T{1}; }
  [[nodiscard]] bool is_plain() const { return !scales() && !reads_y(); }
  [[nodiscard]] T scaled(T sum) const { return scales() ? alpha * sum : sum; }

  /// Finishes a row whose products add up to `sum`.
  void write(std::int64_t row, T sum) const { y[row] = reads_y() ? scaled(sum) + beta * y[row] : scaled(sum); }

  /// Prepares rows for `add`.
  void start(Range rows) const {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) y[row] = reads_y() ? beta * y[row] : T{0};
  }

  /// Adds more products to a row that has been started or written.
  void add(std::int64_t row, T sum) const { y[row] += scaled(sum); }
};

template <class T>
using ComplexOperands = Operands<std::complex<RealOf<T>>>;

/// A kernel's constructor takes `(const Matrix<T>&, const Resources&)`, and may throw NotApplicable.
template <class T>
class Plan : public planner::Plan {
 public:
  virtual void apply(const Operands<T>& operands) const = 0;
  /// Real values stay real, and are read once.
  virtual void apply_complex(const ComplexOperands<T>& operands) const = 0;
  /// `a` has the planned pattern, and values that last only for this call. A kernel that cannot hold
  /// them throws NotApplicable before it changes anything, and the product is planned again.
  virtual void update_values(const Matrix<T>& a) = 0;
};

/// Makes both products of a `Format`'s one template, `multiply(const Operands<X>&)`.
template <class T, class Format>
class PlanOf : public Plan<T> {  // NOLINT(bugprone-crtp-constructor-accessibility): only formats derive from it.
 public:
  void apply(const Operands<T>& operands) const final { static_cast<const Format&>(*this).multiply(operands); }
  void apply_complex(const ComplexOperands<T>& operands) const final {
    static_cast<const Format&>(*this).multiply(operands);
  }
};

using Kernel = KernelOf<Matrix, Plan>;

std::span<const Kernel> kernels();

/// Declines a format whose `slots` are mostly padding. A small one is harmless, and stays available by name.
void require_fill(std::int64_t nonzeros, std::int64_t slots);

}  // namespace sparsewise::spmv
