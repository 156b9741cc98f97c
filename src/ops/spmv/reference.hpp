#pragma once

#include <cmath>
#include <limits>

#include "base/arithmetic.hpp"
#include "matrix/matrix.hpp"

namespace sparsewise::spmv {

/// Whether y = A x, within the rounding that any order of summation allows.
template <class T, class X>
bool is_product(const Matrix<T>& a, const X* x, const X* y) {
  using Limits = std::numeric_limits<RealOf<T>>;
  // A complex product rounds several times.
  constexpr double roundings = ComplexScalar<X> ? 3 : 1;
  const auto size_of = [](DoubleOf<X> value) { return std::abs(std::real(value)) + std::abs(std::imag(value)); };
  for (std::int64_t row = 0; row < a.rows; ++row) {
    DoubleOf<X> sum = 0;
    double magnitude = 0;
    for (std::int64_t entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry) {
      const DoubleOf<X> term = DoubleOf<T>(a.values[entry]) * DoubleOf<X>(x[a.col_idx[entry]]);
      sum += term;
      magnitude += size_of(term);
    }
    // Whether such a row overflows depends on the order.
    if (!(magnitude < Limits::max())) continue;
    const double bound =
        roundings * static_cast<double>(a.length(row) + 1) * (magnitude * Limits::epsilon() + Limits::min());
    if (!(size_of(DoubleOf<X>(y[row]) - sum) <= bound)) return false;
  }
  return true;
}

}  // namespace sparsewise::spmv
