// Conjugate orthogonal conjugate gradients (van der Vorst and Melissen, 1990), for a complex symmetric matrix: the
// recurrences of conjugate gradients, with uᵀv for uᴴv. It minimises nothing, so its residuals rise and fall.
#include "solve/conjugate_gradients.hpp"

namespace sparsewise::solvers {

KrylovMethod cocg_method() {
  const auto iterate = []<Scalar T>(Iteration<T>& solve) { return conjugate_gradients(solve, Form::symmetric); };
  return {"cocg", for_all_types(iterate), 1, true, Form::symmetric};
}

}  // namespace sparsewise::solvers
