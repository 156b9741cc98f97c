// A solver and plans for Eigen's sparse matrices, and an operator and a preconditioner for its iterative solvers.
// A matrix may be row- or column-major, compressed or not, or a Map or Ref of one. It needs Eigen 3.4.
#pragma once

#include <sparsewise/eigen/operator.hpp>
#include <sparsewise/eigen/preconditioner.hpp>
#include <sparsewise/eigen/solver.hpp>
#include <sparsewise/eigen/views.hpp>
#include <sparsewise/sparsewise.hpp>
