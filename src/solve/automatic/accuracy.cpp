#include "solve/automatic/accuracy.hpp"

#include <algorithm>
#include <sparsewise/array.hpp>

#include "solve/automatic/system.hpp"
#include "solve/rows.hpp"

namespace sparsewise::solvers {
namespace {

double ratio(double part, double whole) { return part == 0 ? 0 : part / whole; }

}  // namespace

double norm_of(std::span<const double> vector) {
  double squares = 0;
  for (const double value : vector) squares += value * value;
  constexpr double least_safe = 1e-280;
  if (std::isnan(squares) || (std::isfinite(squares) && squares > least_safe)) return std::sqrt(squares);
  const double largest = largest_in(vector);
  if (largest == 0) return 0;
  squares = 0;
  for (const double value : vector) squares += (value / largest) * (value / largest);
  return largest * std::sqrt(squares);
}

double norm_of(std::span<const std::complex<double>> vector) {
  return norm_of(std::span(reinterpret_cast<const double*>(vector.data()), 2 * vector.size()));
}

template <Scalar V>
Accuracy accuracy_of(const Matrix<V>& a, std::span<const V> b, std::span<const V> x, int threads) {
  Array<V> r(a.rows);
  Array<double> terms(a.rows);
  for_each_row_of(a, threads, [&](std::int64_t row) {
    const RowProduct<V> product = row_product(a, row, [&](Column column) { return x[column]; });
    r[row] = b[row] - product.sum;
    terms[row] = magnitude(b[row]) + product.magnitudes;
  });
  const double plain = norm_of(r);
  Accuracy accuracy{.residual = ratio(plain, norm_of(b)), .backward_error = ratio(plain, norm_of(terms))};
  Array<V> scaled_b(a.rows);
  for_each_row_of(a, threads, [&](std::int64_t row) {
    const double largest = largest_in_row(a, row);
    const auto scale = [&](auto value) { return largest > 0 ? value / largest : 0.0; };
    r[row] = scale(r[row]);
    terms[row] = scale(terms[row]);
    scaled_b[row] = scale(b[row]);
  });
  const double scaled = norm_of(r);
  accuracy.scaled_residual = ratio(scaled, norm_of(scaled_b));
  accuracy.scaled_backward_error = ratio(scaled, norm_of(terms));
  return accuracy;
}

SW_INSTANTIATE_FUNCTION(SW_SOLVER_TYPES, accuracy_of);

}  // namespace sparsewise::solvers
