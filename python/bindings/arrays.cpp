// What is done with a matrix's arrays as they stand, without a plan.
#include "base/tasks.hpp"
#include "bindings.hpp"
#include "matrix/check.hpp"
#include "ops/widened.hpp"

namespace sparsewise::python {
namespace {

Transpose transpose_if(bool transposed) { return transposed ? Transpose::yes : Transpose::no; }

// It refuses malformed arrays.
bool is_canonical(nb::handle csr) {
  const auto check = [](const auto& a) {
    return without_gil([&] { return check_entries(checked_shape(a), default_threads()); });
  };
  return with_any_view(csr, check);
}

void solve_widened(nb::handle csr, bool lower, bool unit, bool transposed, nb::handle x) {
  const Vector<double> unknowns(x);
  with_view<float>(csr, [&](const auto& a) {
    without_gil([&] {
      widened::solve(a, lower ? Triangle::lower : Triangle::upper, unit ? Diagonal::unit : Diagonal::stored,
                     transpose_if(transposed), unknowns.span());
    });
  });
}

}  // namespace

void bind_arrays(nb::module_& module) { module.def("is_canonical", is_canonical).def("solve_widened", solve_widened); }

}  // namespace sparsewise::python
