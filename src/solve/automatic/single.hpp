#pragma once

#include <span>

#include "solve/automatic/driver.hpp"

namespace sparsewise::solvers {

/// Solves in double precision to half the tolerance. What rounding x then adds, no x in single precision avoids.
template <Scalar V>
SolveResult solve_in_single(Driver<V>& driver, std::span<const SingleOf<V>> b, std::span<SingleOf<V>> x);

}  // namespace sparsewise::solvers
