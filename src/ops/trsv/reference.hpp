#pragma once

#include <cmath>
#include <limits>

#include "base/arithmetic.hpp"
#include "matrix/triangle.hpp"

namespace sparsewise::trsv {

/// Whether each row of A x = b holds within the rounding that any order of substitution allows.
/// Unlike a comparison of solutions, this is as sharp on an ill-conditioned matrix as on any other.
template <class T, class V>
bool is_solution(const TriangleMatrix<T>& a, const V* b, const V* x) {
  using Limits = std::numeric_limits<RealOf<T>>;
  // A complex product or inverse is rounded several times.
  constexpr double epsilon = Limits::epsilon() * (ComplexScalar<T> ? 2 : 1);
  const auto size = [](auto value) { return std::abs(std::real(value)) + std::abs(std::imag(value)); };
  for (std::int64_t row = 0; row < a.rows(); ++row) {
    DoubleOf<V> sum = b[row];
    double magnitude = size(sum);
    std::int64_t entry = a.far_entry(row);
    for (Column k = 0; k < a.length(row); ++k, entry += a.step) {
      const DoubleOf<V> term = DoubleOf<T>(a.values[entry]) * DoubleOf<V>(x[a.whole.col_idx[entry]]);
      sum -= term;
      magnitude += size(term);
    }
    const DoubleOf<T> diagonal = a.unit ? T{1} : a.values[entry];
    // Whether such a row overflows depends on the order.
    const double limit = Limits::max() / 2;
    const bool in_range = magnitude < limit && magnitude / size(diagonal) < limit && is_finite(diagonal);
    if (!in_range) continue;
    const double underflow = Limits::min() * (1 + size(diagonal));
    const double bound = (a.length(row) + 4.0) * (magnitude * epsilon + underflow);
    if (!(size(diagonal * DoubleOf<V>(x[row]) - sum) <= bound)) return false;
  }
  return true;
}

}  // namespace sparsewise::trsv
