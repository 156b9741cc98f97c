// Conjugate orthogonal conjugate gradients (van der Vorst and Melissen, 1990), for a complex symmetric matrix: the
// recurrences of conjugate gradients, with uᵀv for uᴴv. It minimises nothing, so its residuals rise and fall.
#include "solve/conjugate_gradients.hpp"

namespace sparsewise::solvers {
namespace {

// A residual with rᵀr = 0, as from two sources in quadrature, stops COCG however easy the system is.
template <Scalar T>
Fault iterate(Iteration<T>& solve) {
  const Fault fault = conjugate_gradients(solve, Form::symmetric);
  return fault == StopReason::breakdown ? find_method("bicgstab").iterate.template get<T>()(solve) : fault;
}

}  // namespace

KrylovMethod cocg_method() {
  return {"cocg", for_all_types([]<Scalar T>(Iteration<T>& solve) { return iterate(solve); }), 1, true,
          Form::symmetric};
}

}  // namespace sparsewise::solvers
