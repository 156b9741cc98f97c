#include "solve/direct/numeric/scaling.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>

#include "base/arithmetic.hpp"
#include "base/value_types.hpp"

namespace sparsewise::solvers::direct {
namespace {

constexpr std::int64_t entries_per_thread = 30'000;
// Each step halves the exponent of the imbalance.
constexpr int most_ruiz_steps = 8;

/// The largest one up to `value`, within bounds that keep a factor and its products finite. 1 for an empty row's.
double power_of_two(double value) {
  if (std::isinf(value)) return 1;
  constexpr std::uint64_t exponent = 0x7ff0000000000000;
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(std::clamp(value, 0x1p-1022, 0x1p1022)) & exponent);
}

template <class Body>
void for_rows(const Pattern& a, int threads, const Body& body) {
  const int parts = threads_for(a.nnz(), entries_per_thread, threads);
  parallel_for(parts, [&](int part) {
    const Range rows = balanced_rows(a, part, parts, 1);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) body(row);
  });
}

template <Scalar T>
double largest_in_row(const Matrix<T>& a, std::int64_t row, const Array<double>& factors) {
  double largest = 0;
  for (std::int64_t entry = a.row_ptr[row], end = a.row_ptr[row + 1]; entry < end; ++entry) {
    largest = std::max(largest, magnitude(a.values[entry]) * factors[a.col_idx[entry]]);
  }
  return largest;
}

/// Makes the diagonal about 1, which is best for a definite matrix, and scales a row without one by its neighbours
/// that have one, which suits a saddle point. Returns false if that leaves larger entries.
template <Scalar T>
bool scale_by_diagonal(const Matrix<T>& a, Array<double>& factors, int threads) {
  Array<double> first(a.rows);
  for_rows(a, threads, [&](std::int64_t row) {
    double diagonal = 0;
    for (std::int64_t entry = a.row_ptr[row], end = a.row_ptr[row + 1]; entry < end; ++entry) {
      diagonal += magnitude(a.values[entry]) * static_cast<double>(a.col_idx[entry] == row);
    }
    first[row] = diagonal > 0 ? power_of_two(1 / std::sqrt(diagonal)) : 0;
  });
  for_rows(a, threads, [&](std::int64_t row) {
    factors[row] = first[row] > 0 ? first[row] : power_of_two(1 / largest_in_row(a, row, first));
  });
  std::atomic<bool> suits = true;
  for_rows(a, threads, [&](std::int64_t row) {
    const double largest = factors[row] * largest_in_row(a, row, factors);
    if (suits && (largest > 2 || (largest > 0 && largest < 0.125))) suits = false;
  });
  return suits;
}

}  // namespace

template <Scalar T>
Scaling symmetric_scaling(const Matrix<T>& a, int threads) {
  Array<double> factors(a.rows);
  if (scale_by_diagonal(a, factors, threads)) return {factors, factors};
  std::ranges::fill(factors, 1);
  Array<double> next(a.rows);
  std::atomic<bool> balanced = false;
  for (int step = 0; step < most_ruiz_steps && !balanced.exchange(true); ++step) {
    for_rows(a, threads, [&](std::int64_t row) {
      const double largest = factors[row] * largest_in_row(a, row, factors);
      next[row] = largest > 0 ? factors[row] / std::sqrt(largest) : 1;
      if (balanced && largest > 0 && (largest < 0.25 || largest > 2)) balanced = false;
    });
    factors.swap(next);
  }
  for (double& factor : factors) factor = power_of_two(factor);
  return {factors, factors};
}

template <Scalar T>
Scaling equilibration(const Matrix<T>& a, Array<double> columns, int threads) {
  if (columns.empty()) columns.assign(a.rows, 1);
  for (double& factor : columns) factor = power_of_two(factor);
  Array<double> rows(a.rows);
  for_rows(a, threads, [&](std::int64_t row) { rows[row] = power_of_two(1 / largest_in_row(a, row, columns)); });
  Array<double> largest(a.rows, 0);
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (std::int64_t entry = a.row_ptr[row], end = a.row_ptr[row + 1]; entry < end; ++entry) {
      double& found = largest[a.col_idx[entry]];
      found = std::max(found, rows[row] * magnitude(a.values[entry]));
    }
  }
  for (std::int64_t column = 0; column < a.rows; ++column) columns[column] = power_of_two(1 / largest[column]);
  return {std::move(rows), std::move(columns)};
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, symmetric_scaling);
SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, equilibration);

}  // namespace sparsewise::solvers::direct
