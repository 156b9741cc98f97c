// Preconditioned Krylov solvers.
#pragma once

#include <cstdint>
#include <functional>
#include <sparsewise/operands.hpp>
#include <sparsewise/options.hpp>
#include <sparsewise/preconditioner.hpp>
#include <string>
#include <string_view>

namespace sparsewise {

/// A relative tolerance: a number, or else the default. In `double` that is 1e-8. In `float` it is 1e-6, or what
/// rounding x to `float` allows the system, up to 1e-2. A number that is given is never relaxed.
class Tolerance {
 public:
  Tolerance() = default;
  Tolerance(double value) : value_(value), is_given_(true) {}

  operator double() const { return value_; }
  [[nodiscard]] bool is_given() const { return is_given_; }

 private:
  double value_ = 1e-8;
  bool is_given_ = false;
};

struct SolveOptions {
  Preconditioning preconditioner = Preconditioning::automatic;
  Shift shift{};
  /// The aim: |b - A x| <= rtol |b| in the 2-norm, also once each row is divided by its largest magnitude in A.
  Tolerance rtol{};
  std::int64_t max_iterations = 5000;
  int threads = 0;            ///< As in `Options`.
  bool reproducible = false;  ///< As in `Options`.
  /// Called after each iteration with its relative residual. It may throw to end the solve.
  std::function<void(std::int64_t iteration, double residual)> progress{};
  Device device = Device::cpu;  ///< As in `Options`. Only `pcg` runs on a GPU.
  void* stream = nullptr;       ///< As in `Options`.
  double atol = 0;              ///< The aim becomes max(rtol |b|, atol).
  int restart = 30;             ///< The iterations after which `gmres` starts again. It keeps a vector for each.
  bool flexible = false;        ///< Lets the preconditioner of `gmres` vary between calls, for twice the vectors.
};

enum class StopReason {
  converged,
  iteration_limit,
  stagnation,  ///< Rounding keeps the true residual above the tolerance.
  indefinite,  ///< Conjugate gradients found that the matrix is not positive definite.
  breakdown,   ///< The method would have to divide by zero.
  not_finite,  ///< NaN or Inf, in the input or on the way.
  singular,    ///< The matrix is singular, and no x gives this b.
};

/// The enumerator's own name.
std::string_view name_of(StopReason reason);

struct SolveResult {
  bool converged = false;  ///< `residual` and `scaled_residual` meet the tolerance.
  StopReason reason = StopReason::converged;
  std::int64_t iterations = 0;
  double residual = 0;         ///< |b - A x| / |b|, computed afresh from the x that is returned.
  double shift = 0;            ///< The amount that the preconditioner used.
  std::string message{};       ///< The outcome in words, with what to try after a failure.
  std::string kernels{};       ///< Those in use at the end.
  double scaled_residual = 0;  ///< `residual` once each row is divided by its largest magnitude in A.

  explicit operator bool() const { return converged; }
};

namespace detail {
template <Scalar T>
SolveResult krylov(std::string_view method, const MatrixOrOperator<T>& a, const OperatorRef<T>* preconditioner,
                   const BlockView<const T>& b, const BlockView<T>& x, const SolveOptions& options);
}  // namespace detail

// In each method, `a` is a `CsrView`, an `Operator` such as a plan, or a function `f(x, y)` of two spans that sets y.
// A `preconditioner` is an `Operator` or such a function, and takes the place of the one that `options` describe.
// `x` holds the first guess, and gets the last iterate whether or not that converged. For several right-hand sides,
// the result is that of the worst. Bad arguments and bad pivots are thrown as errors.

/// Conjugate gradients, for a symmetric or Hermitian positive definite matrix. If `a` is a `CsrView` that is complex
/// symmetric and not Hermitian, it runs `cocg`.
template <class A>
SolveResult pcg(A&& a, Vectors<const ScalarOf<A>> b, Vectors<ScalarOf<A>> x, const SolveOptions& options = {}) {
  return detail::krylov<ScalarOf<A>>("pcg", a, nullptr, b.block(), x.block(), options);
}

template <class A>
SolveResult pcg(A&& a, const OperatorRef<ScalarOf<A>>& preconditioner, Vectors<const ScalarOf<A>> b,
                Vectors<ScalarOf<A>> x, const SolveOptions& options = {}) {
  return detail::krylov<ScalarOf<A>>("pcg", a, &preconditioner, b.block(), x.block(), options);
}

/// COCG, for a complex symmetric matrix and preconditioner: A = Aᵀ, as in acoustics and electromagnetics.
template <class A>
SolveResult cocg(A&& a, Vectors<const ScalarOf<A>> b, Vectors<ScalarOf<A>> x, const SolveOptions& options = {}) {
  return detail::krylov<ScalarOf<A>>("cocg", a, nullptr, b.block(), x.block(), options);
}

template <class A>
SolveResult cocg(A&& a, const OperatorRef<ScalarOf<A>>& preconditioner, Vectors<const ScalarOf<A>> b,
                 Vectors<ScalarOf<A>> x, const SolveOptions& options = {}) {
  return detail::krylov<ScalarOf<A>>("cocg", a, &preconditioner, b.block(), x.block(), options);
}

/// MINRES, for any real symmetric or Hermitian matrix, with a definite preconditioner.
template <class A>
SolveResult minres(A&& a, Vectors<const ScalarOf<A>> b, Vectors<ScalarOf<A>> x, const SolveOptions& options = {}) {
  return detail::krylov<ScalarOf<A>>("minres", a, nullptr, b.block(), x.block(), options);
}

template <class A>
SolveResult minres(A&& a, const OperatorRef<ScalarOf<A>>& preconditioner, Vectors<const ScalarOf<A>> b,
                   Vectors<ScalarOf<A>> x, const SolveOptions& options = {}) {
  return detail::krylov<ScalarOf<A>>("minres", a, &preconditioner, b.block(), x.block(), options);
}

/// BiCGSTAB, for any square matrix.
template <class A>
SolveResult bicgstab(A&& a, Vectors<const ScalarOf<A>> b, Vectors<ScalarOf<A>> x, const SolveOptions& options = {}) {
  return detail::krylov<ScalarOf<A>>("bicgstab", a, nullptr, b.block(), x.block(), options);
}

template <class A>
SolveResult bicgstab(A&& a, const OperatorRef<ScalarOf<A>>& preconditioner, Vectors<const ScalarOf<A>> b,
                     Vectors<ScalarOf<A>> x, const SolveOptions& options = {}) {
  return detail::krylov<ScalarOf<A>>("bicgstab", a, &preconditioner, b.block(), x.block(), options);
}

/// Restarted GMRES, for any square matrix.
template <class A>
SolveResult gmres(A&& a, Vectors<const ScalarOf<A>> b, Vectors<ScalarOf<A>> x, const SolveOptions& options = {}) {
  return detail::krylov<ScalarOf<A>>("gmres", a, nullptr, b.block(), x.block(), options);
}

template <class A>
SolveResult gmres(A&& a, const OperatorRef<ScalarOf<A>>& preconditioner, Vectors<const ScalarOf<A>> b,
                  Vectors<ScalarOf<A>> x, const SolveOptions& options = {}) {
  return detail::krylov<ScalarOf<A>>("gmres", a, &preconditioner, b.block(), x.block(), options);
}

}  // namespace sparsewise
