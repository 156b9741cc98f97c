#pragma once

#include "solve/method.hpp"

namespace sparsewise::solvers {

/// In the Hermitian form it stops on finding that the matrix is not definite.
template <Scalar T>
Fault conjugate_gradients(Iteration<T>& solve, Form form);

}  // namespace sparsewise::solvers
