// BiCGSTAB (van der Vorst, 1992), preconditioned on the right, so that r is the residual of the system itself. Its
// inner products are those of W A x = W b, so that heavy rows do not decide them.
#include "base/random.hpp"
#include "solve/method.hpp"

namespace sparsewise::solvers {
namespace {

// Element `row` of the sequence of Random(1), whose state moves by a constant, so that any thread can find it.
double noise_at(std::uint64_t row) { return Random(1 + row * 0x9e3779b97f4a7c15).uniform(); }

// W W r, and a little noise. Without it, a residual that lies only on boundary rows is orthogonal to all later ones.
template <Scalar T>
const T* shadow_residual(Iteration<T>& solve) {
  constexpr double noise = 1e-3;
  const T* r = solve.r();
  const RealOf<T>* w = solve.weights();
  const double rms = std::sqrt(solve.passes().squares(r, w).weighted / static_cast<double>(solve.split().rows()));
  T* shadow = solve.vector();
  solve.split().for_each_row([=](std::int64_t row) {
    const double weight = w[row];
    const DoubleOf<T> weighted = rms > 0 ? weight * DoubleOf<T>{r[row]} / rms : 0;
    shadow[row] = static_cast<T>(weight * (weighted + noise * (noise_at(row) - 0.5)));
  });
  return shadow;
}

template <Scalar T>
Fault iterate(Iteration<T>& solve) {
  using Wide = DoubleOf<T>;
  const Passes<T>& passes = solve.passes();
  const T* shadow = shadow_residual(solve);
  T* r = solve.r();
  T* p = solve.vector();
  T* y = solve.vector();
  T* v = solve.vector();
  T* z = solve.vector();
  T* t = solve.vector();
  passes.combine(p, 0, {{1, r}});
  for (Wide rho = passes.dot(shadow, r);;) {
    solve.precondition_or_weigh(p, y);
    solve.multiply(y, v);
    const Wide projection = passes.dot(shadow, v);
    if (const Fault fault = fault_in<T>(rho, projection)) return fault;
    const auto alpha = static_cast<T>(rho / projection);
    const double halfway = passes.axpy(r, -alpha, v);

    Fault fault;
    Sums<T> sums;
    const bool is_done = solve.is_small(halfway);
    if (!is_done) {
      solve.precondition_or_weigh(r, z);
      solve.multiply(z, t);
      sums = passes.weighted_dots(t, r, solve.weights());
      fault = fault_in<T>(sums.dot, sums.squares);
    }
    if (fault || is_done) {
      passes.combine(solve.x(), 1, {{alpha, y}});
      solve.step(halfway);
      return fault;
    }
    const auto omega = static_cast<T>(sums.dot / sums.squares);
    sums = passes.stabilise(solve.x(), alpha, y, omega, z, r, t, shadow);
    if (!solve.step(sums.squares)) return std::nullopt;
    const Wide beta = sums.dot / rho * Wide{alpha} / Wide{omega};
    passes.combine(p, beta, {{-beta * Wide{omega}, v}, {1, r}});
    rho = sums.dot;
  }
}

}  // namespace

KrylovMethod bicgstab_method() {
  return {"bicgstab", for_all_types([]<Scalar T>(Iteration<T>& solve) { return iterate(solve); }), 2};
}

}  // namespace sparsewise::solvers
