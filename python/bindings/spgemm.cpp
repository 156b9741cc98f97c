#include "bindings.hpp"
#include "ops/spgemm/products.hpp"

namespace sparsewise::python {
namespace {

constexpr spgemm::ResultLimits limits{.indices = spgemm::Indices::narrowest};

// A `sparsewise._spgemm.Operand`. Python keeps its arrays alive for as long as they are borrowed.
template <Scalar T>
SharedMatrix<T> factor_of(nb::handle operand, const char* name, const char* transposed_name, bool borrow,
                          const Options& options) {
  const bool transposed = nb::cast<bool>(operand.attr("transposed"));
  planner::require_cpu(options.device, "a masked or triple product");
  return with_view<T>(operand.attr("csr"), [&](const auto& view) {
    return without_gil([&] {
      const int threads = planner::checked_threads(options);
      if (!transposed) return spgemm::checked_factor<T>(name, view, borrow, threads);
      return spgemm::to_shared(
          spgemm::transposed(spgemm::checked_factor<T>(transposed_name, view, true, threads), threads));
    });
  });
}

template <Scalar T>
spgemm::Factors<T> factors_of(nb::handle a, nb::handle b, nb::handle mask, bool borrow, const Options& options) {
  spgemm::Factors<T> factors{factor_of<T>(a, "A", "A.T", borrow, options),
                             factor_of<T>(b, "B", "B.T", borrow, options)};
  if (!mask.is_none()) factors.mask = factor_of<T>(mask, "the mask", "mask.T", borrow, options);
  return factors;
}

template <Scalar T>
nb::tuple hand_over(spgemm::Result<T> c) {
  if (!c.is_wide()) return to_python(spgemm::to_csr<std::int32_t>(std::move(c)));
  return to_python(without_gil([&] { return spgemm::to_csr<std::int64_t>(std::move(c)); }));
}

template <Scalar T>
nb::tuple multiply_two(nb::handle a, nb::handle b, nb::handle mask, const Options& options) {
  spgemm::Factors<T> factors = factors_of<T>(a, b, mask, true, options);
  return hand_over(without_gil([&] { return spgemm::multiply_once(std::move(factors), limits, options); }));
}

template <Scalar T>
nb::tuple multiply_three(nb::handle r, nb::handle a, nb::handle p, const Options& options) {
  SharedMatrix<T> left = factor_of<T>(r, "R", "R.T", true, options);
  SharedMatrix<T> middle = factor_of<T>(a, "A", "A.T", true, options);
  SharedMatrix<T> right = factor_of<T>(p, "P", "P.T", true, options);
  return hand_over(without_gil(
      [&] { return spgemm::multiply_three(std::move(left), std::move(middle), std::move(right), limits, options); }));
}

// The plan's values are lent to NumPy without a copy. If they are still in use at the next update, the loan takes them
// over, and the plan goes on in fresh memory.
template <Scalar T>
struct Product {
  spgemm::Repeated<T> repeated;
  std::weak_ptr<Array<T>> loan{};
};

template <Scalar T>
using Plan = Shared<Product<T>>;

template <Scalar T>
void construct(Plan<T>* place, nb::handle a, nb::handle b, nb::handle mask, const Options& options) {
  const Stopwatch started;
  spgemm::Factors<T> factors = factors_of<T>(a, b, mask, options.borrow, options);
  new (place) Plan<T>(without_gil([&] { return Product<T>{{std::move(factors), limits, options, started}}; }));
}

template <Scalar T>
void update_values(Plan<T>& plan, nb::handle a_values, nb::handle b_values) {
  const Vector<const T> a(a_values);
  const Vector<const T> b(b_values);
  plan.change([&](Product<T>& product) {
    if (const std::shared_ptr<Array<T>> loan = product.loan.lock()) *loan = product.repeated.release_values();
    product.loan.reset();
    product.repeated.update_values(a.span(), b.span());
  });
}

template <class E>
nb::object lend(std::span<const E> array, nb::handle owner) {
  static constexpr E nothing{};  // NumPy takes a null pointer for a request to allocate.
  return nb::cast(
      nb::ndarray<nb::numpy, const E, nb::ndim<1>>(array.empty() ? &nothing : array.data(), {array.size()}, owner));
}

// Read-only arrays, which keep the plan alive and never change.
template <Scalar T>
nb::tuple result(nb::handle self) {
  using Loan = std::shared_ptr<Array<T>>;
  auto loan = std::make_unique<Loan>();
  ViewOf<T> view;
  nb::cast<Plan<T>&>(self).change([&](Product<T>& product) {
    *loan = product.loan.lock();
    if (!*loan) product.loan = *loan = std::make_shared<Array<T>>();
    view = product.repeated.result();
  });
  const nb::capsule keeper(loan.release(), [](void* held) noexcept { delete static_cast<Loan*>(held); });
  const auto fields = [&](const auto& c) {
    return nb::make_tuple(c.rows, c.cols, lend(c.row_ptr, self), lend(c.col_idx, self),
                          lend(c.values, nb::make_tuple(self, keeper)));
  };
  return std::visit(fields, view);
}

template <Scalar T>
void bind_plan(nb::module_& module, const std::string& name) {
  const nb::arg required;
  nb::class_<Plan<T>>(module, name.c_str())
      .def("__init__", construct<T>, required, required, nb::arg().none(), required)
      .def_static("multiply", multiply_two<T>, required, required, nb::arg().none(), required)
      .def_static("triple_product", multiply_three<T>)
      .def("update_values", update_values<T>)
      .def("result", result<T>)
      .def("report", [](const Plan<T>& plan) {
        return plan.use([](const Product<T>& product) { return product.repeated.report(); });
      });
}

}  // namespace

void bind_spgemm(nb::module_& module) {
  for_each_value_type([&]<Scalar T>(T /*type*/, const std::string& type) { bind_plan<T>(module, "Spgemm" + type); });
}

}  // namespace sparsewise::python
