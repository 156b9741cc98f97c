// Restarted GMRES (Saad and Schultz, 1986). The preconditioner must be the same linear map in every iteration.
#include "solve/arnoldi.hpp"

namespace sparsewise::solvers {

KrylovMethod gmres_method() {
  return {"gmres", for_all_types([]<Scalar T>(Iteration<T>& solve) { return minimise_residual(solve, false); })};
}

}  // namespace sparsewise::solvers
