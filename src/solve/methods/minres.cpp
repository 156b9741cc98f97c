// MINRES (Paige and Saunders, 1975), for a Hermitian matrix and a definite preconditioner of either sign. It minimises
// the residual in the preconditioner's norm, so r itself is updated too (Choi, 2006), to be judged in the 2-norm.
// The Lanczos vectors stay unnormalised, with their lengths β in the coefficients.
#include <utility>

#include "solve/method.hpp"

namespace sparsewise::solvers {
namespace {

/// The QR factorisation of the Lanczos tridiagonal matrix, by a reflection for each column.
struct Reflections {
  double remainder;  // The residual's norm.
  double cosine = -1;
  double sine = 0;
  double pending_far = 0;  // The next column's entries above the diagonal, after all reflections but the last.
  double pending_near = 0;
  double far = 0;  // The last column of R, from the top.
  double near = 0;
  double pivot = 0;
  double step = 0;

  void add_column(double alpha, double next_beta) {
    const double diagonal = sine * pending_near - cosine * alpha;
    far = std::exchange(pending_far, sine * next_beta);
    near = cosine * pending_near + sine * alpha;
    pending_near = -cosine * next_beta;
    pivot = std::hypot(diagonal, next_beta);
    cosine = diagonal / pivot;
    sine = next_beta / pivot;
    step = cosine * remainder;
    remainder *= sine;
  }
};

template <Scalar T>
Fault iterate(Iteration<T>& solve) {
  const Passes<T>& passes = solve.passes();
  T* previous = solve.vector();
  T* current = solve.vector();
  T* z = solve.is_preconditioned() ? solve.vector() : current;  // The preconditioner times `current`.
  T* q = solve.vector();
  T* older_direction = solve.vector();
  T* direction = solve.vector();
  for (T* each : {older_direction, direction}) passes.combine(each, 0, {});
  passes.combine(current, 0, {{1, solve.r()}});
  if (solve.is_preconditioned()) solve.precondition(current, z);
  const double rz = std::real(passes.dot(current, z));
  if (const Fault fault = fault_in<double>(rz, 1)) return fault;
  const double sign = rz < 0 ? -1 : 1;
  double beta = std::sqrt(sign * rz);
  Reflections qr{.remainder = beta};

  for (double growth = 0;;) {
    solve.multiply(z, q);
    const double alpha = std::real(passes.dot(z, q)) / beta / beta;
    double squares = passes.combine(previous, -growth, {{sign / beta, q}, {-alpha / beta, current}});
    std::swap(previous, current);
    if (solve.is_preconditioned()) {
      solve.precondition(current, q);
      squares = sign * std::real(passes.dot(current, q));
    }
    if (!std::isfinite(squares)) return StopReason::not_finite;
    if (squares < 0) return StopReason::breakdown;
    const double next_beta = std::sqrt(squares);
    qr.add_column(alpha, next_beta);
    if (const Fault fault = fault_in<T>(1, qr.pivot)) return fault;

    passes.combine(older_direction, -qr.far / qr.pivot,
                   {{sign / beta / qr.pivot, z}, {-qr.near / qr.pivot, direction}});
    std::swap(older_direction, direction);
    passes.combine(solve.x(), 1, {{qr.step, direction}});
    if (!solve.step(passes.combine(solve.r(), qr.sine * qr.sine, {{-qr.step / qr.pivot, current}})))
      return std::nullopt;
    if (next_beta == 0) return StopReason::breakdown;
    z = solve.is_preconditioned() ? std::exchange(q, z) : current;
    growth = next_beta / beta;
    beta = next_beta;
  }
}

}  // namespace

KrylovMethod minres_method() {
  return {"minres", for_all_types([]<Scalar T>(Iteration<T>& solve) { return iterate(solve); }), 1, true};
}

}  // namespace sparsewise::solvers
