// The product of two sparse matrices with the pattern that SciPy gives it.
#include <optional>
#include <utility>

#include "bindings.hpp"
#include "ops/spgemm/cancellation.hpp"
#include "ops/spgemm/products.hpp"

namespace sparsewise::python {
namespace {

template <Scalar T>
struct Factor {
  SharedMatrix<T> matrix;
  spgemm::ListedRows<T> listed;
};

// Nothing for a matrix with duplicates, which SciPy multiplies one by one. Python keeps the arrays alive.
template <Scalar T>
std::optional<Factor<T>> factor_of(nb::handle csr, bool transposed) {
  return with_view<T>(csr, [&](const auto& view) {
    return without_gil([&]() -> std::optional<Factor<T>> {
      const SharedMatrix<T> own = spgemm::checked_factor<T>("a factor", view, true, default_threads());
      if (own.nnz() != std::ssize(view.values)) return std::nullopt;
      if (!transposed) return Factor<T>{own, {view.row_ptr.data(), view.col_idx.data(), view.values.data()}};
      const SharedMatrix<T> turned = spgemm::to_shared(spgemm::transposed(own, default_threads()));
      return Factor<T>{turned, {turned.row_ptr, turned.col_idx, turned.values}};
    });
  });
}

// None if a factor has duplicates or no two entries meet.
template <Scalar T>
nb::object multiply_as_scipy(nb::handle a, bool a_transposed, nb::handle b, bool b_transposed, bool wide) {
  const std::optional<Factor<T>> left = factor_of<T>(a, a_transposed);
  const std::optional<Factor<T>> right = left ? factor_of<T>(b, b_transposed) : std::nullopt;
  if (!right) return nb::none();
  const spgemm::ResultLimits limits{.indices = wide ? spgemm::Indices::wide : spgemm::Indices::narrowest};
  spgemm::Result<T> c = without_gil([&] {
    return spgemm::multiply_once<T>({left->matrix, right->matrix}, limits, {});
  });
  if (c.values.empty()) return nb::none();
  without_gil([&] { spgemm::drop_cancelled(left->listed, right->matrix, c, default_threads()); });
  if (!wide && !c.is_wide()) return to_python(spgemm::to_csr<std::int32_t>(std::move(c)));
  return to_python(without_gil([&] { return spgemm::to_csr<std::int64_t>(std::move(c)); }));
}

}  // namespace

void bind_accelerate(nb::module_& module) {
  module.def("multiply_as_scipy", [](nb::handle a, bool a_transposed, nb::handle b, bool b_transposed, bool wide) {
    return with_any_view(a, [&]<Scalar T, Index I>(const CsrView<T, I>& /*view*/) {
      return multiply_as_scipy<T>(a, a_transposed, b, b_transposed, wide);
    });
  });
}

}  // namespace sparsewise::python
