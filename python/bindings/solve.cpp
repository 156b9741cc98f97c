// Triangular solves, preconditioners and the Krylov methods.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <sparsewise/solve.hpp>
#include <sparsewise/spmv.hpp>
#include <sparsewise/trsv.hpp>

#include "base/text.hpp"
#include "bindings.hpp"
#include "matrix/check.hpp"
#include "options.hpp"

namespace sparsewise::python {
namespace {

template <Scalar T, Scalar V>
void apply_inverse(const Trsv<T>& plan, std::span<const V> b, std::span<V> x) {
  plan.apply(b, x);
}

// A real preconditioner takes a complex vector's parts in turn.
template <Scalar T, Scalar V>
void apply_inverse(const Preconditioner<T>& plan, std::span<const V> b, std::span<V> x) {
  if constexpr (std::same_as<T, V>) {
    plan.apply(b, x);
  } else {
    check_length("x", x.size(), plan.rows(), "one for each row");
    Array<T> real(b.size());
    Array<T> imaginary(b.size());
    std::ranges::transform(b, real.begin(), [](V value) { return value.real(); });
    std::ranges::transform(b, imaginary.begin(), [](V value) { return value.imag(); });
    plan.apply(real, real);
    plan.apply(imaginary, imaginary);
    std::ranges::transform(real, imaginary, x.begin(), [](T re, T im) { return V(re, im); });
  }
}

// False, with nothing done, if a vector cannot be used as it stands.
template <Scalar T, class Plan>
bool try_apply(const Shared<Plan>& shared, nb::handle b, nb::handle x) {
  return with_vectors<T>(b, x, [&](auto in, auto out) {
    shared.use([&](const Plan& plan) { apply_inverse(plan, in, out); });
    return true;
  });
}

template <Scalar T, class Plan>
auto bind_inverse(nb::module_& module, const std::string& name) {
  return nb::class_<Shared<Plan>>(module, name.c_str())
      .def("try_apply", try_apply<T, Plan>)
      .def("update_values", update_shared<T, Plan>)
      .def("update_matrix", update_matrix<T, Plan>)
      .def("replace", &Shared<Plan>::replace);
}

// Blocks arrive flattened.
template <Scalar T>
void apply_block(const Shared<Trsv<T>>& shared, nb::handle b, std::int64_t rows, std::int64_t cols, bool b_by_columns,
                 nb::handle x, bool x_by_columns) {
  require_taken(with_vectors<T>(b, x, [&]<Scalar V>(std::span<const V> in, std::span<V> out) {
    shared.use([&](const Trsv<T>& plan) {
      interruptibly([&] {
        plan.apply_block(BlockView<const V>{rows, cols, in, order_of(b_by_columns)},
                         BlockView<V>{rows, cols, out, order_of(x_by_columns)});
      });
    });
    return true;
  }));
}

template <Scalar T>
void construct_trsv(Shared<Trsv<T>>* place, nb::handle csr, bool lower, bool unit, bool transposed,
                    const Options& options) {
  construct_shared<T>(place, csr, lower ? Triangle::lower : Triangle::upper, unit ? Diagonal::unit : Diagonal::stored,
                      transposed ? Transpose::yes : Transpose::no, options);
}

// A table arrives flattened, beside its number of columns.
template <Scalar T>
void construct_preconditioner(Shared<Preconditioner<T>>* place, nb::handle csr, std::string_view name, Shift shift,
                              nb::handle coordinates, int dimensions, nb::handle near_null_space, int modes,
                              bool definite, const Options& options) {
  const Vector<const double> nodes(coordinates);
  const Vector<const double> vectors(near_null_space);
  const PreconditionerOptions settings{shift, {nodes.span(), dimensions}, {vectors.span(), modes}, definite};
  construct_shared<T>(place, csr, name, settings, options);
}

// `shared` has the options that a Krylov method has in common with its plans.
void construct_options(SolveOptions* place, const Options& shared, const nb::dict& keywords) {
  SolveOptions options{
      .threads = shared.threads, .reproducible = shared.reproducible, .device = shared.device, .stream = shared.stream};
  set_options(options, keywords);
  new (place) SolveOptions(std::move(options));
}

/// Runs an action with the GIL. Python code may update the kept preconditioner, or wait for a thread that does, so
/// that is unlocked meanwhile.
using InPython = std::function<void(const std::function<void()>& action)>;

/// A plan of a product, or a function from a vector to one like it. The function gets a copy, which it may keep.
template <Scalar T>
class PythonOperator final : public Operator<T> {
 public:
  PythonOperator(nb::handle target, std::int64_t rows, const InPython& in_python)
      : target_(target), rows_(rows), in_python_(in_python) {
    if (nb::isinstance<Shared<Spmv<T>>>(target)) plan_ = nb::cast<const Shared<Spmv<T>>*>(target);
  }

  void apply(std::span<const T> x, std::span<T> y) const override {
    in_python_([&] {
      if (plan_ != nullptr) return plan_->use([&](const Spmv<T>& plan) { plan.apply(x, y); });
      const nb::object result = target_(to_numpy(Array<T>(x.begin(), x.end())));
      const Vector<const T> values(result);
      check_length("the operator's result", values.span().size(), rows_, "one for each row");
      std::ranges::copy(values.span(), y.begin());
    });
  }

  [[nodiscard]] std::int64_t rows() const override { return rows_; }
  [[nodiscard]] std::int64_t cols() const override { return rows_; }

 private:
  nb::handle target_;
  const Shared<Spmv<T>>* plan_ = nullptr;
  std::int64_t rows_;
  const InPython& in_python_;
};

/// `a` is a Csr, or what `PythonOperator` takes. `m` is None, a preconditioner or a function. Blocks arrive flattened.
template <Scalar T>
SolveResult run_krylov(std::string_view method, nb::handle a, nb::handle m, nb::handle b, nb::handle x,
                       std::int64_t rows, std::int64_t cols, SolveOptions options, nb::handle callback) {
  using Kept = Shared<Preconditioner<T>>;
  const Vector<const T> in(b);
  const Vector<T> out(x);
  InPython in_python;
  const PythonOperator<T> product(a, rows, in_python);
  const PythonOperator<T> inverse(m, rows, in_python);
  const Kept* kept = nb::isinstance<Kept>(m) ? nb::cast<const Kept*>(m) : nullptr;
  if (!callback.is_none()) {
    options.progress = [&](std::int64_t iteration, double residual) {
      in_python([&] { callback(iteration, residual); });
    };
  }
  const auto run = [&](const MatrixOrOperator<T>& matrix, const OperatorRef<T>& preconditioner, const auto& pause) {
    in_python = [&](const std::function<void()>& action) {
      pause([&] {
        const nb::gil_scoped_acquire gil;
        action();
      });
    };
    return detail::krylov<T>(method, matrix, m.is_none() ? nullptr : &preconditioner,
                             {cols > 0 ? std::ssize(in.span()) / cols : rows, cols, in.span(), Order::column_major},
                             {rows, cols, out.span(), Order::column_major}, options);
  };
  const auto run_on = [&](const MatrixOrOperator<T>& matrix) {
    if (kept == nullptr) return without_gil([&] { return run(matrix, inverse, [](const auto& action) { action(); }); });
    return kept->use_with_pauses([&](const Preconditioner<T>& preconditioner, const auto& pause) {
      return interruptibly([&] { return run(matrix, preconditioner, pause); });
    });
  };
  return nb::isinstance<nb::tuple>(a) ? with_view<T>(a, run_on) : run_on(product);
}

template <Scalar T>
void bind(nb::module_& module, const std::string& type) {
  bind_inverse<T, Trsv<T>>(module, "Trsv" + type)
      .def("__init__", construct_trsv<T>)
      .def("apply_block", apply_block<T>)
      .def("report", report_of<Trsv<T>>);
  using Kept = Preconditioner<T>;
  bind_inverse<T, Kept>(module, "Preconditioner" + type)
      .def("__init__", construct_preconditioner<T>)
      .def("shift",
           [](const Shared<Kept>& shared) { return shared.use([](const Kept& kept) { return kept.shift(); }); })
      .def("details",
           [](const Shared<Kept>& shared) { return shared.use([](const Kept& kept) { return kept.details(); }); });
  module.def(("krylov_" + lower_case(type)).c_str(), run_krylov<T>, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace

void bind_solve(nb::module_& module) {
  module.def("preconditioner_names", preconditioner_names);
  nb::class_<Shift>(module, "Shift").def(nb::init<double, bool>());
  nb::class_<SolveOptions>(module, "SolveOptions")
      .def("__init__", construct_options)
      .def_rw("preconditioner", &SolveOptions::preconditioner)
      .def_rw("atol", &SolveOptions::atol);
  nb::class_<SolveResult>(module, "SolveResult")
      .def_ro("converged", &SolveResult::converged)
      .def_prop_ro("reason", [](const SolveResult& result) { return name_of(result.reason); })
      .def_ro("iterations", &SolveResult::iterations)
      .def_ro("residual", &SolveResult::residual)
      .def_ro("scaled_residual", &SolveResult::scaled_residual)
      .def_ro("shift", &SolveResult::shift)
      .def_ro("message", &SolveResult::message)
      .def_ro("kernels", &SolveResult::kernels);
  for_each_value_type([&]<Scalar T>(T /*type*/, const std::string& type) { bind<T>(module, type); });
}

}  // namespace sparsewise::python
