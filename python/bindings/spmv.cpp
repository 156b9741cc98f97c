#include <sparsewise/spmv.hpp>

#include "bindings.hpp"

namespace sparsewise::python {
namespace {

template <Scalar T>
using Plan = Shared<Spmv<T>>;

template <Scalar T>
void construct(Plan<T>* place, nb::handle csr, bool transposed, const Options& options) {
  construct_shared<T>(place, csr, transposed ? Transpose::yes : Transpose::no, options);
}

// False, with nothing done, if a vector or a number cannot be used as it stands.
template <Scalar T>
bool try_apply(const Plan<T>& plan, nb::handle x, nb::handle y, nb::handle alpha, nb::handle beta) {
  return with_vectors<T>(x, y, [&]<Scalar V>(std::span<const V> in, std::span<V> out) {
    const std::optional<V> scale = plain_number<V>(alpha);
    const std::optional<V> keep = plain_number<V>(beta);
    if (scale && keep) plan.use([&](const Spmv<T>& spmv) { spmv.apply(in, out, *scale, *keep); });
    return scale && keep;
  });
}

template <Scalar T>
void bind_plan(nb::module_& module, const std::string& name) {
  nb::class_<Plan<T>>(module, name.c_str())
      .def("__init__", construct<T>)
      .def("try_apply", try_apply<T>)
      .def("update_values", update_shared<T, Spmv<T>>)
      .def("update_matrix", update_matrix<T, Spmv<T>>)
      .def("replace", &Plan<T>::replace)
      .def("report", report_of<Spmv<T>>);
}

}  // namespace

void bind_spmv(nb::module_& module) {
  for_each_value_type([&]<Scalar T>(T /*type*/, const std::string& type) { bind_plan<T>(module, "Spmv" + type); });
}

}  // namespace sparsewise::python
