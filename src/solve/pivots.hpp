// What becomes of a preconditioner's bad pivots, on any device.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <optional>
#include <sparsewise/solve.hpp>

namespace sparsewise::solvers {

struct BadPivot {
  std::int64_t row;
  std::complex<double> pivot;
  std::complex<double> diagonal;  ///< The matrix's own.
};

/// How one incomplete factorisation went.
struct Pivots {
  double shift = 0;
  std::optional<BadPivot> bad{};  ///< The first that could not be used.
  /// The first row of an ILU(0) whose pivot and diagonal entry differ in sign.
  std::optional<std::int64_t> flipped_row{};
};

/// Calls `factor(amount)` with as many shifts as `shift` allows, until the pivots are sound. Refuses a bad one.
Pivots factor_with_shift(const Shift& shift, bool cholesky, const std::function<Pivots(double)>& factor);

void check_shift(const Shift& shift);
[[noreturn]] void refuse_missing_diagonal(std::int64_t row);
[[noreturn]] void refuse_jacobi(std::int64_t row, std::complex<double> diagonal);

}  // namespace sparsewise::solvers
