// The contract of a Krylov method, and what it has to work with.
#pragma once

#include <cmath>
#include <span>
#include <string_view>

#include "ops/kernel.hpp"
#include "solve/krylov.hpp"

namespace sparsewise::solvers {

/// Each file methods/NAME.cpp defines `KrylovMethod NAME_method()`, which the build registers.
struct KrylovMethod {
  /// Iterates on `x()` from its residual `r()`, until `step` says to stop or it finds a fault, which it returns.
  template <class T>
  using Iterate = Fault (*)(Iteration<T>& iteration);

  std::string_view name;
  ByValueType<Iterate> iterate;
  int calls_per_iteration = 1;  ///< Of the product, and as many of the preconditioner.
  bool needs_symmetry = false;
  Form form = Form::hermitian;  ///< Of that symmetry.
};

/// `iterate` is a generic lambda without captures.
template <class Generic>
ByValueType<KrylovMethod::Iterate> for_all_types(Generic iterate) {
  return {ValueTypes{}, [=]<class T>(T /*type*/) { return KrylovMethod::Iterate<T>{iterate}; }};
}

std::span<const KrylovMethod> all_methods();

/// Refuses an unknown name.
const KrylovMethod& find_method(std::string_view name);

/// Why a method cannot go on with `numerator / denominator` as a step, if it cannot.
template <class T>
Fault fault_in(DoubleOf<T> numerator, DoubleOf<T> denominator) {
  if (!is_finite(numerator) || !is_finite(denominator)) return StopReason::not_finite;
  if (numerator == 0.0 || !is_finite(static_cast<T>(numerator / denominator))) return StopReason::breakdown;
  return std::nullopt;
}

/// One solve on the CPU.
template <Scalar T>
class Iteration final : public ScaledSystem {
 public:
  using Real = RealOf<T>;

  Iteration(Krylov<T>& kept, const KrylovMethod& method, const KrylovOperators<T>& operators, std::span<const T> b,
            std::span<T> x, const KrylovControl& control);

  [[nodiscard]] T* x() const { return x_; }
  [[nodiscard]] T* r() const { return r_; }
  /// The diagonal of W.
  [[nodiscard]] const Real* weights() const { return kept_.weights_.data(); }
  /// A further vector, which `passes()` can take. It lasts until the method returns.
  [[nodiscard]] T* vector() { return kept_.vector(next_vector_++); }
  [[nodiscard]] Real* real_vector();
  [[nodiscard]] const Passes<T>& passes() const { return *kept_.passes_; }
  [[nodiscard]] const RowSplit& split() const { return kept_.split_; }
  [[nodiscard]] const KrylovControl& control() const { return control_; }
  [[nodiscard]] Convergence& convergence() const { return *convergence_; }

  void multiply(const T* x, T* y);
  [[nodiscard]] bool is_preconditioned() const { return preconditioner_ != nullptr; }
  void precondition(const T* r, T* z);
  /// The same, but W stands in for a missing preconditioner. That suits a method whose inner products are weighted.
  void precondition_or_weigh(const T* r, T* z);
  /// Null unless `precondition` only multiplies by this. It lasts until the next `step`.
  [[nodiscard]] const T* diagonal() const;

  /// Whether `r()`, which has this square norm, is small enough to be checked against the true residual.
  [[nodiscard]] bool is_small(double squares) const { return size_of_r(squares) <= convergence_->aim(); }
  /// Counts an iteration that left such a residual. Returns whether to go on.
  bool step(double squares);
  /// Makes `r()` the true residual of `x()`.
  void refresh_residual();

 private:
  [[nodiscard]] Traits traits() const override;
  double largest_in_b() override;
  double largest_in_weighted_b(int exponent) override;
  Norms load(int exponent) override;
  Norms compute_residual() override;
  Norms product_magnitudes() override;
  Fault iterate(Convergence& convergence) override;
  void store() override;
  void store_zero() override;

  void scale(const T* from, T* to, int exponent) const;
  void apply_scaled(const Operator<T>& op, int exponent, const T* x, T* y);
  void subtract_product();
  template <class Body>
  void for_each_fixed_row(const Body& body);
  [[nodiscard]] Norms norms_of(const T* vector) const;
  [[nodiscard]] double size_of_r(double squares) const;

  Krylov<T>& kept_;
  const KrylovMethod& method_;
  const KrylovOperators<T>& operators_;
  const KrylovControl& control_;
  std::span<const T> b_;
  std::span<T> callers_x_;
  const Operator<T>* preconditioner_;
  Convergence* convergence_ = nullptr;  // From the first iteration on.
  T* x_ = nullptr;
  T* r_ = nullptr;
  std::size_t next_vector_ = 0;
  int b_exponent_ = 0;
  Norms b_norms_;
  bool r_is_b_ = false;  // As x is zero, which saves the first product.
};

}  // namespace sparsewise::solvers
