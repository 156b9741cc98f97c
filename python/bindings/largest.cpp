#include "ops/multiply/largest/largest.hpp"

#include <nanobind/stl/optional.h>

#include <string>

#include "bindings.hpp"
#include "ops/spgemm/factors.hpp"
#include "plan/candidate.hpp"

namespace sparsewise::python {
namespace {

bool is_transposed(nb::handle operand) { return nb::cast<bool>(operand.attr("transposed")); }

// A `sparsewise._spgemm.Operand`. Python keeps its arrays alive during the call.
template <RealScalar T>
SharedMatrix<T> canonical_factor(nb::handle operand, const std::string& name, int threads) {
  const bool transposed = is_transposed(operand);
  return with_view<T>(operand.attr("csr"), [&](const auto& view) {
    return without_gil([&] {
      SharedMatrix<T> stored = spgemm::checked_factor<T>(transposed ? name + ".T" : name, view, true, threads);
      return transposed ? spgemm::to_shared(spgemm::transposed(stored, threads)) : stored;
    });
  });
}

template <RealScalar T>
nb::tuple multiply_largest(nb::handle a, nb::handle b, const Largest& wanted, const Options& options) {
  const int threads = planner::checked_threads(options);
  const SharedMatrix<T> second = canonical_factor<T>(b, "B", threads);
  largest::Result<T> c;
  if (is_transposed(a)) {
    const SharedMatrix<T> first = canonical_factor<T>(a, "A", threads);
    c = without_gil([&] { return largest::find<T>(first, second, wanted, options); });
  } else {
    c = with_view<T>(a.attr("csr"), [&](const auto& view) {
      return without_gil(
          [&] { return largest::find<T>(largest::FirstFactor<T>(view, threads).matrix, second, wanted, options); });
    });
  }
  if (c.row_ptr.back() <= max_dimension) return to_python(largest::to_csr<std::int32_t>(std::move(c)));
  return to_python(without_gil([&] { return largest::to_csr<std::int64_t>(std::move(c)); }));
}

}  // namespace

void bind_largest(nb::module_& module) {
  const nb::arg required;
  module.def(
      "multiply_largest",
      [](nb::handle a, nb::handle b, std::optional<std::int64_t> top_k, std::optional<double> threshold,
         bool largest_first, const Options& options) {
        const bool single = static_cast<bool>(Vector<const float>(a.attr("csr").attr("values")));
        return (single ? multiply_largest<float> : multiply_largest<double>)(a, b, {top_k, threshold, largest_first},
                                                                             options);
      },
      required, required, nb::arg().none(), nb::arg().none(), required, required);
}

}  // namespace sparsewise::python
