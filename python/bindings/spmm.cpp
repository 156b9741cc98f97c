#include <sparsewise/spmm.hpp>
#include <sparsewise/spmv.hpp>

#include "bindings.hpp"
#include "matrix/shared.hpp"

namespace sparsewise::python {
namespace {

template <Scalar T>
using Plan = Shared<Spmm<T>>;

template <Scalar T>
void construct(Plan<T>* place, nb::handle csr, bool transposed, std::int64_t columns, bool by_columns,
               const Options& options) {
  construct_shared<T>(place, csr, transposed ? Transpose::yes : Transpose::no, columns, order_of(by_columns), options);
}

// On the pattern that a product with vectors has checked, sorted and perhaps transposed.
template <Scalar T>
void construct_beside(Plan<T>* place, const Shared<Spmv<T>>& vector_product, nb::handle values, std::int64_t columns,
                      bool by_columns, Options options) {
  const Vector<const T> callers(values);
  const SharedMatrix<T> pattern = vector_product.use([](const Spmv<T>& spmv) {
    if (spmv.shared_matrix() == nullptr) throw Error(ErrorCode::unsupported, "a CUDA plan has no product with blocks");
    return *spmv.shared_matrix();
  });
  options.borrow = options.borrow && pattern.pattern().in_callers_order();
  new (place) Plan<T>(without_gil(
      [&] { return Spmm<T>(pattern.with_values(callers.span()), columns, order_of(by_columns), options); }));
}

// Blocks arrive flattened, with the shape of X.
template <Scalar T>
void apply(const Plan<T>& plan, nb::handle x, std::int64_t rows, std::int64_t cols, nb::handle y, bool by_columns,
           nb::handle alpha, nb::handle beta) {
  const Order order = order_of(by_columns);
  require_taken(with_vectors<T>(x, y, [&]<Scalar V>(std::span<const V> in, std::span<V> out) {
    const std::optional<V> scale = plain_number<V>(alpha);
    const std::optional<V> keep = plain_number<V>(beta);
    if (!scale || !keep) return false;
    plan.use([&](const Spmm<T>& spmm) {
      interruptibly([&] {
        spmm.apply(BlockView<const V>{rows, cols, in, order}, BlockView<V>{spmm.rows(), cols, out, order}, *scale,
                   *keep);
      });
    });
    return true;
  }));
}

template <Scalar T>
void bind_plan(nb::module_& module, const std::string& name) {
  nb::class_<Plan<T>>(module, name.c_str())
      .def("__init__", construct<T>)
      .def("__init__", construct_beside<T>)
      .def("apply", apply<T>)
      .def("update_values", update_shared<T, Spmm<T>>)
      .def("replace", &Plan<T>::replace)
      .def("report", report_of<Spmm<T>>);
}

}  // namespace

void bind_spmm(nb::module_& module) {
  for_each_value_type([&]<Scalar T>(T /*type*/, const std::string& type) { bind_plan<T>(module, "Spmm" + type); });
}

}  // namespace sparsewise::python
