// Feature ranking and the LS-SVM.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.hpp"
#include "pearson/class_codes.hpp"
#include "pearson/gpu.hpp"
#include "pearson/mrmr.hpp"
#include "pearson/ratio.hpp"
#include "svm/blas.hpp"
#include "svm/ls_svm.hpp"

namespace sparsewise::python {
namespace {

namespace svm = learn::svm;

template <class T>
using Dense = nb::ndarray<const T, nb::ndim<2>, nb::device::cpu>;

template <class T>
learn::DenseView<T> view_of(const Dense<T>& x) {
  return {x.data(), x.shape_ptr()[0], x.shape_ptr()[1], x.stride(0), x.stride(1)};
}

nb::tuple to_arrays(std::span<const learn::Correlation> correlations) {
  Array<double> r(correlations.size());
  Array<std::int64_t> pairs(correlations.size());
  std::ranges::transform(correlations, r.begin(), &learn::Correlation::r);
  std::ranges::transform(correlations, pairs.begin(), &learn::Correlation::pairs);
  return nb::make_tuple(to_numpy(std::move(r)), to_numpy(std::move(pairs)));
}

template <Scalar T>
nb::tuple pearson_dense(const Dense<T>& x, nb::handle y, const Options& options) {
  const Vector<const double> target(y);
  return to_arrays(without_gil([&] {
    return options.device == Device::cuda ? learn::pearson_on_gpu(view_of(x), target.span(), options.stream)
                                          : learn::pearson(view_of(x), target.span(), options.threads);
  }));
}

// The array has two dimensions, and one of the two types.
nb::tuple pearson_on_device(const DeviceArray& x, nb::handle y, const Options& options) {
  if (x.array.dtype() == nb::dtype<float>()) return pearson_dense(Dense<float>(x.array), y, options);
  return pearson_dense(Dense<double>(x.array), y, options);
}

template <Scalar T>
nb::tuple pearson_sparse(nb::handle columns, nb::handle y, int threads) {
  const Vector<const double> target(y);
  return to_arrays(with_view<T>(
      columns, [&](const auto& a) { return without_gil([&] { return learn::pearson(a, target.span(), threads); }); }));
}

template <Scalar T>
nb::tuple ratio_dense(const Dense<T>& x, nb::handle y, int threads) {
  const Vector<const int> labels(y);
  return to_arrays(without_gil([&] { return learn::correlation_ratio(view_of(x), labels.span(), threads); }));
}

template <Scalar T>
nb::tuple ratio_sparse(nb::handle columns, nb::handle y, int threads) {
  const Vector<const int> labels(y);
  return to_arrays(with_view<T>(columns, [&](const auto& a) {
    return without_gil([&] { return learn::correlation_ratio(a, labels.span(), threads); });
  }));
}

bool are_class_codes(nb::handle y) {
  const Vector<const double> target(y);
  learn::ClassCodes codes;
  for (const double value : target.span()) {
    codes.add(value);
    if (!codes.may_be_codes()) return false;
  }
  return codes.are_codes();
}

// `correlate(column)` gives the r of every column with that one.
nb::object select_mrmr(nb::handle relevance, std::size_t count, nb::handle correlate) {
  const auto correlate_with = [&](std::size_t column) {
    const Vector<const double> found(correlate(column));
    std::vector<learn::Correlation> all;
    for (const double r : found.span()) all.push_back({r, 0});
    return all;
  };
  const Vector<const double> values(relevance);
  Array<std::int64_t> columns;
  for (const learn::Selected& each : learn::select_mrmr(values.span(), count, correlate_with)) {
    columns.push_back(static_cast<std::int64_t>(each.column));
  }
  return to_numpy(std::move(columns));
}

// SciPy is loaded already, and its wheels bring their own BLAS, so the system needs none.
void borrow_blas() {
  svm::blas::borrow([](const std::string& name) {
    const char* module = name.ends_with("potrf") ? "scipy.linalg.cython_lapack" : "scipy.linalg.cython_blas";
    return nb::cast<nb::capsule>(nb::module_::import_(module).attr("__pyx_capi__")[name.c_str()]).data();
  });
}

template <Scalar T>
nb::tuple fit(const Dense<T>& x, nb::handle y, const svm::Settings& settings) {
  const Vector<const int> labels(y);
  svm::Fit<T> result = without_gil([&] { return svm::fit(view_of(x), labels.span(), settings); });
  return nb::make_tuple(std::move(result.model), result.groups, result.iterations, result.converged);
}

// Row after row.
template <Scalar T>
nb::object scores(const learn::SvmModel<T>& model, const Dense<T>& x, int threads) {
  return to_numpy(without_gil([&] {
    const std::vector<double> margins = svm::margins(model, view_of(x), threads);
    const std::size_t count = model.machines.size();
    if (count == 1 && !model.has_probabilities) return Array<double>(margins.begin(), margins.end());
    Array<double> all;
    for (std::size_t row = 0; row < x.shape(0); ++row) {
      const std::vector<double> own = model.scores(std::span(margins).subspan(row * count, count));
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }));
}

template <Scalar T>
void bind(nb::module_& module, const char* model_name, const std::string& type_name) {
  using Model = learn::SvmModel<T>;
  module.def("pearson_dense", pearson_dense<T>, nb::arg().noconvert(), nb::arg(), nb::arg());
  module.def(("pearson_sparse_" + type_name).c_str(), pearson_sparse<T>);
  module.def("ratio_dense", ratio_dense<T>, nb::arg().noconvert(), nb::arg(), nb::arg());
  module.def(("ratio_sparse_" + type_name).c_str(), ratio_sparse<T>);
  module.def("svm_fit", fit<T>, nb::arg().noconvert(), nb::arg(), nb::arg());
  nb::class_<Model>(module, model_name)
      .def_ro("has_probabilities", &Model::has_probabilities)
      .def("scores", scores<T>, nb::arg().noconvert(), nb::arg())
      .def("parameters",
           [](const Model& model) {
             Array<double> all;
             for (const auto& machine : model.machines) all.insert(all.end(), {machine.gamma, machine.regularization});
             return to_numpy(std::move(all));
           })
      .def("__getstate__",
           [](const Model& model) {
             std::string bytes;
             model.write(bytes);
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__", [](Model* place, const nb::bytes& state) {
        std::string_view bytes(state.c_str(), state.size());
        new (place) Model(Model::read(bytes));
      });
}

}  // namespace

void bind_learn(nb::module_& module) {
  using svm::Settings;
  module.def("pearson_on_device", pearson_on_device);
  module.def("are_class_codes", are_class_codes);
  module.def("are_too_many_classes", learn::are_too_many_classes);
  module.def("select_mrmr", select_mrmr);
  module.def("borrow_blas", borrow_blas);
  nb::enum_<learn::KernelType>(module, "KernelType")
      .value("gaussian", learn::KernelType::gaussian)
      .value("linear", learn::KernelType::linear)
      .value("polynomial", learn::KernelType::polynomial);
  nb::class_<Settings>(module, "SvmSettings")
      .def(nb::init<>())
      .def_rw("kernel", &Settings::kernel)
      .def_rw("degree", &Settings::degree)
      .def_rw("gamma", &Settings::gamma)
      .def_rw("regularization", &Settings::regularization)
      .def_rw("search", &Settings::search)
      .def_rw("one_vs_all", &Settings::one_vs_all)
      .def_rw("bias", &Settings::bias)
      .def_rw("probability", &Settings::probability)
      .def_rw("landmarks", &Settings::landmarks)
      .def_rw("groups", &Settings::groups)
      .def_rw("group_share", &Settings::group_share)
      .def_rw("low_discrepancy", &Settings::low_discrepancy)
      .def_rw("refine", &Settings::refine)
      .def_rw("memory_limit", &Settings::memory_limit)
      .def_rw("class_weights", &Settings::class_weights)
      .def_rw("seed", &Settings::seed)
      .def_rw("threads", &Settings::threads)
      .def_rw("device", &Settings::device);
  bind<float>(module, "SvmModelFloat32", "float32");
  bind<double>(module, "SvmModelFloat64", "float64");
}

}  // namespace sparsewise::python
