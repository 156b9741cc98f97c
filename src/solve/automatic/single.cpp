#include "solve/automatic/single.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solve/automatic/singular.hpp"
#include "solve/automatic/words.hpp"

namespace sparsewise::solvers {
namespace {

// The default is a few roundings.
constexpr double default_rtol = 1e-6;
// Rounding that leaves more than this is worth a second solve, to see whether the matrix is singular.
constexpr double suspicious_residual = 1e-4;

template <Scalar V>
SolveResult try_to_solve(Driver<V>& driver, std::span<const V> b, std::span<V> x, double rtol) {
  try {
    return driver.solve(b, x, rtol);
  } catch (const NotConverged& failure) {
    return failure.result();
  }
}

// Rounding its values to `float` makes a singular matrix regular. One step of inverse iteration still shows it.
template <Scalar V>
bool is_singular(Driver<V>& driver, std::span<const V> x) {
  constexpr double rough_rtol = 1e-2;
  Array<V> y(x.size(), 0);
  const SolveResult result = try_to_solve<V>(driver, x, y, rough_rtol);
  return result ? is_null_vector<V>(driver.system(), y, std::numeric_limits<float>::epsilon() / 2)
                : result.reason == StopReason::singular;
}

// Turns a solution that rounding has spoilt into a failure.
template <Scalar V>
void judge_rounding(Driver<V>& driver, std::span<const V> x, double residual, SolveResult& result) {
  const auto refuse = [&](StopReason reason, const char* cause) {
    result = {.reason = reason, .iterations = result.iterations, .message = cause};
  };
  if (!std::isfinite(residual)) {
    refuse(StopReason::not_finite, "x overflows in single precision, so solve in double precision");
  } else if (residual > suspicious_residual && is_singular(driver, x)) {
    refuse(StopReason::singular, "the matrix is singular to single precision, so no x gives this b");
  } else if (residual > loosest_residual) {
    refuse(StopReason::stagnation, "x needs more digits than single precision has, so solve in double precision");
  }
}

}  // namespace

template <Scalar V>
SolveResult solve_in_single(Driver<V>& driver, std::span<const SingleOf<V>> b, std::span<SingleOf<V>> x) {
  const System& system = driver.system();
  const double rtol = system.options().rtol.is_given() ? double{system.options().rtol} : default_rtol;
  const Array<V> wide_b(b.begin(), b.end());
  Array<V> wide_x(x.begin(), x.end());
  SolveResult result = try_to_solve<V>(driver, wide_b, wide_x, rtol / 2);
  const Array<SingleOf<V>> rounded(wide_x.begin(), wide_x.end());
  const Array<V> returned(rounded.begin(), rounded.end());
  Accuracy accuracy = accuracy_of<V>(system.matrix<V>(), wide_b, returned, system.threads());
  const double size = size_of(accuracy.residual, accuracy.scaled_residual);
  const bool is_worse = !(size <= size_of(result.residual, result.scaled_residual) + rtol / 2);
  if (result && is_worse) judge_rounding<V>(driver, wide_x, std::max(size, accuracy.scaled_residual), result);
  std::ranges::copy(rounded, x.begin());
  if (!result && !(size <= 1)) {
    std::ranges::fill(x, 0);
    accuracy = {.residual = 1, .scaled_residual = 1};
  }
  if (is_worse)
    result.message += "; in single precision, x has a relative residual of " + significant(accuracy.residual);
  result.residual = accuracy.residual;
  result.scaled_residual = accuracy.scaled_residual;
  if (!result) throw NotConverged(std::move(result));
  return result;
}

SW_INSTANTIATE_FUNCTION(SW_SOLVER_TYPES, solve_in_single);

}  // namespace sparsewise::solvers
