// Conjugate gradients (Hestenes and Stiefel, 1952), for a Hermitian definite matrix.
#include "solve/conjugate_gradients.hpp"

namespace sparsewise::solvers {

KrylovMethod pcg_method() {
  const auto iterate = []<Scalar T>(Iteration<T>& solve) { return conjugate_gradients(solve, Form::hermitian); };
  return {"pcg", for_all_types(iterate), 1, true};
}

}  // namespace sparsewise::solvers
