#include "solve/asymmetry.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/random.hpp"
#include "base/text.hpp"
#include "base/value_types.hpp"

namespace sparsewise::solvers {
namespace {

template <Scalar T>
std::string remark(std::string_view name, Form form, const std::string& place) {
  const bool is_hermitian = ComplexScalar<T> && form == Form::hermitian;
  return concat("; the ", name, is_hermitian ? " is not Hermitian" : " is not symmetric", place, ", so use ",
                is_hermitian ? "COCG if it is complex symmetric, and otherwise " : "", "BiCGSTAB or GMRES");
}

template <Scalar T>
T element_of(const Matrix<T>& a, std::int64_t row, std::int64_t col) {
  const std::span<const Column> columns = a.columns(row);
  const auto found = std::ranges::lower_bound(columns, col);
  return found != columns.end() && *found == col ? a.values[a.row_ptr[row] + (found - columns.begin())] : T{0};
}

}  // namespace

template <Scalar T>
std::string remark_on_asymmetry(const Matrix<T>& a, Form form) {
  using Real = RealOf<T>;
  for (std::int64_t row = 0; row < a.rows; ++row) {
    const T* first = a.values + a.row_ptr[row];
    Real largest = 0;
    for (const T value : std::span(first, a.length(row))) largest = std::max(largest, magnitude(value));
    const Real rounding = std::sqrt(std::numeric_limits<Real>::epsilon()) * largest;
    for (auto [entry, end] = a.entries(row); entry < end; ++entry) {
      if (magnitude(a.values[entry] - mirrored(element_of(a, a.col_idx[entry], row), form)) > rounding) {
        return remark<T>("matrix", form, concat(" in row ", row, " (counted from 0)"));
      }
    }
  }
  return {};
}

template <Scalar T>
std::string remark_on_asymmetry(const Operator<T>& a, Form form, std::string_view name) {
  using Wide = DoubleOf<T>;
  Array<T> u(a.rows());
  Array<T> v(a.rows());
  Random random(1);
  for (Array<T>* each : {&u, &v})
    std::ranges::generate(*each, [&] { return static_cast<RealOf<T>>(random.uniform() - 0.5); });
  Array<T> au(a.rows());
  Array<T> av(a.rows());
  a.apply(u, au);
  a.apply(v, av);
  Wide difference = 0;
  double size = 0;
  for (std::size_t row = 0; row < u.size(); ++row) {
    const Wide term = Wide{u[row]} * Wide{av[row]};
    difference += term - mirrored(Wide{v[row]} * Wide{au[row]}, form);
    size = std::hypot(size, magnitude(term));
  }
  // Loose, since a preconditioner may work in single precision.
  constexpr double rounding = 1e-3;
  return std::abs(difference) > rounding * size ? remark<T>(name, form, "") : "";
}

#define SW_REMARKS(T)                                               \
  template std::string remark_on_asymmetry(const Matrix<T>&, Form); \
  template std::string remark_on_asymmetry(const Operator<T>&, Form, std::string_view);
SW_INSTANTIATE(SW_VALUE_TYPES, SW_REMARKS);

}  // namespace sparsewise::solvers
