// Linear systems: by the method that is expected to be fastest, or by a named one.
#include <sstream>

#include "handles.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the C header names it.
struct sparsewise_solver {
  sparsewise::c::AnyOf<sparsewise::Solver> solver;
  std::int64_t entries;
  int base;
  std::string report{};
};

namespace sparsewise::c {
namespace {

// Runs `solve`, and passes its figures on whether or not it converged.
template <class Solve>
sparsewise_status solving(int base, std::int64_t* iterations, double* residual, const Solve& solve) {
  SolveResult result;
  const sparsewise_status status = guarded(base, [&] {
    try {
      result = solve();
    } catch (const NotConverged& failure) {
      result = failure.result();
    }
  });
  if (status != SPARSEWISE_OK) return status;
  if (iterations != nullptr) *iterations = result.iterations;
  if (residual != nullptr) *residual = result.residual;
  return result.converged ? SPARSEWISE_OK : fail(SPARSEWISE_NOT_CONVERGED, result.message);
}

// `method` takes a view of the matrix, b and x.
template <class Method>
sparsewise_status solve_once(const sparsewise_matrix* a, const void* b, void* x, std::int64_t* iterations,
                             double* residual, const Method& method) {
  const auto call = [&]<class T, class I>(const Csr<T, I>& csr) {
    return method(csr.view(), span_of<const T>(b, csr.rows, "b"), span_of<T>(x, csr.rows, "x"));
  };
  return solving(base_of(a), iterations, residual, [&] { return std::visit(call, required(a, "a").csr); });
}

int base_of_solver(const sparsewise_solver* solver) { return solver == nullptr ? 0 : solver->base; }

const SolverReport& report_of_solver(const sparsewise_solver& solver) {
  return std::visit([](const auto& typed) -> const SolverReport& { return typed.report(); }, solver.solver);
}

}  // namespace
}  // namespace sparsewise::c

using namespace sparsewise;
using namespace sparsewise::c;

sparsewise_status sparsewise_solve_system(const sparsewise_matrix* a, const void* b, void* x,
                                          const sparsewise_options* options, int64_t* iterations, double* residual) {
  return solve_once(a, b, x, iterations, residual,
                    [&](const auto&... system) { return solve(system..., or_defaults(options).solver); });
}

sparsewise_status sparsewise_pcg(const sparsewise_matrix* a, const void* b, void* x, const sparsewise_options* options,
                                 int64_t* iterations, double* residual) {
  return solve_once(a, b, x, iterations, residual,
                    [&](const auto&... system) { return pcg(system..., or_defaults(options).krylov); });
}

sparsewise_status sparsewise_cocg(const sparsewise_matrix* a, const void* b, void* x, const sparsewise_options* options,
                                  int64_t* iterations, double* residual) {
  return solve_once(a, b, x, iterations, residual,
                    [&](const auto&... system) { return cocg(system..., or_defaults(options).krylov); });
}

sparsewise_status sparsewise_bicgstab(const sparsewise_matrix* a, const void* b, void* x,
                                      const sparsewise_options* options, int64_t* iterations, double* residual) {
  return solve_once(a, b, x, iterations, residual,
                    [&](const auto&... system) { return bicgstab(system..., or_defaults(options).krylov); });
}

sparsewise_status sparsewise_gmres(const sparsewise_matrix* a, const void* b, void* x,
                                   const sparsewise_options* options, int64_t* iterations, double* residual) {
  return solve_once(a, b, x, iterations, residual,
                    [&](const auto&... system) { return gmres(system..., or_defaults(options).krylov); });
}

sparsewise_status sparsewise_minres(const sparsewise_matrix* a, const void* b, void* x,
                                    const sparsewise_options* options, int64_t* iterations, double* residual) {
  return solve_once(a, b, x, iterations, residual,
                    [&](const auto&... system) { return minres(system..., or_defaults(options).krylov); });
}

sparsewise_status sparsewise_solver_create(sparsewise_solver** solver, const sparsewise_matrix* a,
                                           const sparsewise_options* options) {
  const auto make = [&]<class T, class I>(const Csr<T, I>& csr) -> sparsewise_solver {
    return {Solver<T>(csr.view(), or_defaults(options).solver), std::ssize(csr.values), a->base};
  };
  return create(solver, base_of(a), [&] { return std::visit(make, required(a, "a").csr); });
}

sparsewise_status sparsewise_solver_solve(sparsewise_solver* solver, const void* b, void* x, int64_t* iterations,
                                          double* residual) {
  const auto call = [&]<class T>(Solver<T>& typed) {
    return typed.solve(span_of<const T>(b, typed.rows(), "b"), span_of<T>(x, typed.rows(), "x"));
  };
  return solving(base_of_solver(solver), iterations, residual,
                 [&] { return std::visit(call, required(solver, "solver").solver); });
}

sparsewise_status sparsewise_solver_update_values(sparsewise_solver* solver, const void* values) {
  const auto update = [&]<class T>(Solver<T>& typed) {
    typed.update_values(span_of<const T>(values, solver->entries, "values"));
  };
  return guarded(base_of_solver(solver), [&] { std::visit(update, required(solver, "solver").solver); });
}

sparsewise_status sparsewise_solver_update_matrix(sparsewise_solver* solver, const sparsewise_matrix* a) {
  const auto update = [&]<class T>(Solver<T>& typed) {
    std::visit([&](const auto& view) { typed.update_values(view); }, view_in<T>(a, "solver"));
  };
  return guarded(base_of(a), [&] { std::visit(update, required(solver, "solver").solver); });
}

const char* sparsewise_solver_method(const sparsewise_solver* solver) {
  return solver == nullptr ? "" : report_of_solver(*solver).method.c_str();
}

const char* sparsewise_solver_report(sparsewise_solver* solver) {
  const sparsewise_status status = guarded(0, [&] {
    std::ostringstream text;
    text << report_of_solver(required(solver, "solver"));
    solver->report = text.str();
  });
  return status == SPARSEWISE_OK ? solver->report.c_str() : "";
}

void sparsewise_solver_destroy(sparsewise_solver* solver) { delete solver; }
