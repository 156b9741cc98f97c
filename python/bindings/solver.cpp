// `solve` and `Solver`, which choose the method.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <sparsewise/solver.hpp>
#include <sparsewise/spgemm.hpp>
#include <sstream>

#include "bindings.hpp"
#include "options.hpp"

namespace sparsewise::python {
namespace {

// The first right-hand side that found no solution, if any, and why.
using Failure = std::optional<std::pair<std::size_t, SolveResult>>;

Table table_of(nb::handle flat, int columns) { return {Vector<const double>(flat).span(), columns}; }

// The caller keeps the tables and the callback alive, where Python's collector can see them.
void bind_options_class(nb::module_& module) {
  const auto set_callback = [](SolverOptions& options, nb::handle callback) {
    options.progress = [callback](std::int64_t iteration, double residual) {
      const nb::gil_scoped_acquire gil;
      callback(iteration, residual);
    };
  };
  nb::class_<SolverOptions>(module, "SolverOptions")
      .def(nb::init<>())
      .def("set", set_options<SolverOptions>)
      .def("coordinates", [](SolverOptions& to, nb::handle flat, int k) { to.coordinates = table_of(flat, k); })
      .def("near_null_space", [](SolverOptions& to, nb::handle flat, int k) { to.near_null_space = table_of(flat, k); })
      .def("callback", set_callback);
}

// `b` and `x` hold `count` vectors, one after another.
template <Scalar T, class Solve>
Failure solve_each(std::span<const T> b, std::span<T> x, std::size_t count, const Solve& solve) {
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t rows = b.size() / count;
    check_interrupt();
    try {
      solve(b.subspan(k * rows, rows), x.subspan(k * rows, rows));
    } catch (const NotConverged& failure) {
      return std::pair(k, failure.result());
    }
  }
  return std::nullopt;
}

template <Scalar T, Index I>
Failure solve_view(const CsrView<T, I>& a, std::span<const T> b, std::span<T> x, std::size_t count,
                   SolverOptions options) {
  if (count == 1) return solve_each(b, x, 1, [&](auto rhs, auto unknowns) { solve(a, rhs, unknowns, options); });
  options.borrow = true;
  Solver<T> solver(a, options);
  return solve_each(b, x, count, [&](auto rhs, auto unknowns) { solver.solve(rhs, unknowns); });
}

// With `by_columns`, `csr` holds the arrays of a matrix in compressed sparse columns.
template <Scalar T>
Failure solve_once(nb::handle csr, bool by_columns, const SolverOptions& options, nb::handle b, nb::handle x,
                   std::size_t count) {
  const Vector<const T> in(b);
  const Vector<T> out(x);
  return with_view<T>(csr, [&](const auto& a) {
    return without_gil([&] {
      if (by_columns) return solve_view(transpose(a).view(), in.span(), out.span(), count, options);
      return solve_view(a, in.span(), out.span(), count, options);
    });
  });
}

template <Scalar T>
void construct_solver(Shared<Solver<T>>* place, nb::handle csr, const SolverOptions& options) {
  with_view<T>(
      csr, [&](const auto& a) { new (place) Shared<Solver<T>>(without_gil([&] { return Solver<T>(a, options); })); });
}

// A solve changes the solver, so solves take turns.
template <Scalar T>
Failure solve_kept(Shared<Solver<T>>& shared, nb::handle b, nb::handle x, std::size_t count) {
  const Vector<const T> in(b);
  const Vector<T> out(x);
  Failure failure;
  shared.change([&](Solver<T>& solver) {
    failure = solve_each(in.span(), out.span(), count, [&](auto rhs, auto unknowns) { solver.solve(rhs, unknowns); });
  });
  return failure;
}

template <Scalar T>
void bind_solver_of(nb::module_& module, const std::string& name) {
  using Kept = Shared<Solver<T>>;
  const auto update = [](Kept& kept, nb::handle values) {
    const Vector<const T> fresh(values);
    kept.change([&](Solver<T>& solver) { solver.update_values(fresh.span()); });
  };
  nb::class_<Kept>(module, name.c_str())
      .def("__init__", construct_solver<T>)
      .def_static("solve_once", solve_once<T>)
      .def("solve", solve_kept<T>)
      .def("update_values", update)
      .def("report", [](const Kept& kept) { return kept.use([](const Solver<T>& each) { return each.report(); }); });
}

void bind_solver_report(nb::module_& module) {
  using Candidate = SolverReport::Candidate;
  using Attempt = SolverReport::Attempt;
  const auto text_of = [](const SolverReport& report) {
    std::ostringstream text;
    text << report;
    return text.str();
  };
  nb::class_<SolverReport> report(module, "SolverReport", "What a solver found and tried, and its times. Print it.");
  nb::class_<Candidate>(report, "Candidate", "A method, with its predicted cost or why it does not suit the matrix.")
      .def_ro("method", &Candidate::method)
      .def_ro("predicted", &Candidate::predicted)
      .def_ro("declined", &Candidate::declined);
  nb::class_<Attempt>(report, "Attempt", "One set-up of a method, and the solves on it.")
      .def_ro("method", &Attempt::method)
      .def_ro("details", &Attempt::details)
      .def_ro("outcome", &Attempt::outcome)
      .def_ro("setup_seconds", &Attempt::setup_seconds)
      .def_ro("solve_seconds", &Attempt::solve_seconds)
      .def_ro("solves", &Attempt::solves)
      .def_ro("refreshes", &Attempt::refreshes)
      .def_ro("iterations", &Attempt::iterations)
      .def_ro("residuals", &Attempt::residuals);
  report.def_ro("method", &SolverReport::method)
      .def_ro("reason", &SolverReport::reason)
      .def_ro("findings", &SolverReport::findings)
      .def_ro("candidates", &SolverReport::candidates)
      .def_ro("attempts", &SolverReport::attempts)
      .def_ro("analysis_seconds", &SolverReport::analysis_seconds)
      .def_ro("setup_seconds", &SolverReport::setup_seconds)
      .def_ro("solve_seconds", &SolverReport::solve_seconds)
      .def_ro("solves", &SolverReport::solves)
      .def_ro("bytes", &SolverReport::bytes)
      .def("__repr__", text_of);
}

}  // namespace

void bind_solver(nb::module_& module) {
  bind_options_class(module);
  bind_solver_report(module);
  for_each_value_type(
      [&]<Scalar T>(T /*type*/, const std::string& type) { bind_solver_of<T>(module, "Solver" + type); });
  module.def("solver_methods", solver_methods);
}

}  // namespace sparsewise::python
