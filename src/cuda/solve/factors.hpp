#pragma once

#include <string>
#include <vector>

#include "cuda/trsv/triangle.hpp"
#include "plan/planner.hpp"
#include "solve/pivots.hpp"

namespace sparsewise::cuda::solvers {

using sparsewise::solvers::Pivots;

/// Jacobi or ILU(0), made on the device. It refuses bad pivots as the CPU's does, and a missing diagonal.
template <Scalar T>
class Factors {
 public:
  /// `options` plan the triangular solves.
  Factors(const DeviceMatrix<T>& a, Preconditioning kind, const Shift& shift, const Options& options);

  /// Null unless this is Jacobi.
  [[nodiscard]] const T* inverse_diagonal() const { return inverse_diagonal_.data(); }
  /// The two triangular solves of ILU(0). It only queues work.
  void solve(const T* b, T* x) const;

  [[nodiscard]] const Pivots& pivots() const { return pivots_; }
  /// Such as ", forward chunks, backward chunks", or ", jacobi".
  [[nodiscard]] std::string kernels() const;

 private:
  trsv::DeviceTriangle<T> lower_;
  Buffer<T> inverse_diagonal_;
  Pivots pivots_;
  std::vector<planner::Choice> sweeps_;
};

}  // namespace sparsewise::cuda::solvers
