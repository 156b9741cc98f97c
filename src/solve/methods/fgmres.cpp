// Flexible GMRES (Saad, 1993). It keeps each preconditioned vector, so the preconditioner may vary, or be rounded.
#include "solve/arnoldi.hpp"

namespace sparsewise::solvers {

KrylovMethod fgmres_method() {
  return {"fgmres", for_all_types([]<Scalar T>(Iteration<T>& solve) { return minimise_residual(solve, true); })};
}

}  // namespace sparsewise::solvers
