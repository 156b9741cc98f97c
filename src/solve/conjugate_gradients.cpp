// One vector holds A p and then the preconditioned residual z, and x += αp is fused with p = z + βp.
// A preconditioner that is not definite is let be: it often still converges.
#include "solve/conjugate_gradients.hpp"

#include <limits>

#include "base/value_types.hpp"

namespace sparsewise::solvers {

template <Scalar T>
Fault conjugate_gradients(Iteration<T>& solve, Form form) {
  using Wide = DoubleOf<T>;
  // In the Hermitian form, an imaginary part is only rounding.
  const auto cleaned = [form](Wide dot) { return form == Form::hermitian ? std::real(dot) : dot; };
  const Passes<T>& passes = solve.passes();
  T* p = solve.vector();
  T* q = solve.vector();
  T* r = solve.r();
  const T* z = solve.is_preconditioned() ? q : r;
  solve.precondition(r, p);
  Wide rz = cleaned(passes.dot(r, p, form));
  // Unlike rᴴz, rᵀz can cancel and leave only rounding.
  constexpr double rounding = 16 * std::numeric_limits<RealOf<T>>::epsilon();
  if (form == Form::symmetric && magnitude(rz) < rounding * magnitude(passes.dot(r, p))) return StopReason::breakdown;
  while (true) {
    solve.multiply(p, q);
    const Wide curvature = cleaned(passes.dot(p, q, form));
    if (form == Form::hermitian && solve.control().sign * std::real(curvature) <= 0 && rz != 0.0) {
      return StopReason::indefinite;
    }
    if (const Fault fault = fault_in<T>(rz, curvature)) return fault;
    const auto alpha = static_cast<T>(rz / curvature);

    Sums<T> sums;
    const T* diagonal = solve.diagonal();
    if (diagonal != nullptr) {
      sums = passes.axpy_and_scale(r, -alpha, q, diagonal, form);
    } else {
      sums.dot = sums.squares = passes.axpy(r, -alpha, q);
    }
    const bool goes_on = solve.step(sums.squares);
    if (goes_on && diagonal == nullptr) {
      if (solve.is_preconditioned()) solve.precondition(r, q);
      if (z != r || form == Form::symmetric) sums.dot = passes.dot(r, z, form);
    }
    const Wide next_rz = cleaned(sums.dot);
    passes.axpy_and_aypx(solve.x(), alpha, p, static_cast<T>(next_rz / rz), z);
    if (!goes_on) return std::nullopt;
    rz = next_rz;
  }
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, conjugate_gradients);

}  // namespace sparsewise::solvers
