#include "ops/widened.hpp"

#include <algorithm>

#include "base/interrupt.hpp"
#include "ops/spmv/kernel.hpp"
#include "ops/spmv/vectors.hpp"

namespace sparsewise::widened {
namespace {

using Operands = spmv::Operands<double>;

constexpr std::int64_t row_cost = 2;
constexpr std::int64_t work_per_thread = 6000;
constexpr std::int64_t products_between_checks = 1 << 20;

template <Index I>
void multiply_vector(const CsrView<float, I> a, Range rows, const Operands operands) {
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    // Two sums, because one would wait for its own additions.
    double even = 0;
    double odd = 0;
    I entry = a.row_ptr[row];
    for (const I last = a.row_ptr[row + 1] - 1; entry < last; entry += 2) {
      even += a.values[entry] * operands.x[a.col_idx[entry]];
      odd += a.values[entry + 1] * operands.x[a.col_idx[entry + 1]];
    }
    if (entry < a.row_ptr[row + 1]) even += a.values[entry] * operands.x[a.col_idx[entry]];
    operands.write(row, even + odd);
  }
}

template <Index I>
void scatter_vector(const CsrView<float, I> a, const Operands operands) {
  for (std::int64_t row = 0; row < a.rows; ++row) {
    const double factor = operands.alpha * operands.x[row];
    for (I entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry) {
      operands.y[a.col_idx[entry]] += a.values[entry] * factor;
    }
  }
}

// Each entry adds a multiple of a row of X to a row of Y.
template <Index I>
void add_block(const CsrView<float, I> a, bool transposed, Range rows, std::int64_t columns, const Operands operands) {
  std::int64_t unchecked = 0;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    unchecked += (a.row_ptr[row + 1] - a.row_ptr[row]) * columns;
    if (unchecked > products_between_checks) {
      check_interrupt();
      unchecked = 0;
    }
    for (I entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry) {
      const std::int64_t col = a.col_idx[entry];
      const double factor = operands.alpha * a.values[entry];
      const double* from = operands.x + (transposed ? row : col) * columns;
      double* to = operands.y + (transposed ? col : row) * columns;
      for (std::int64_t k = 0; k < columns; ++k) to[k] += factor * from[k];
    }
  }
}

template <Index I>
double diagonal_of(const CsrView<float, I>& a, std::int64_t row) {
  double sum = 0;
  for (I entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry)
    sum += a.col_idx[entry] == row ? a.values[entry] : 0;
  return sum;
}

}  // namespace

template <Index I>
void multiply(const CsrView<float, I>& a, Transpose transpose, std::int64_t columns, std::span<const double> x,
              std::span<double> y, double alpha, double beta, int threads) {
  const bool transposed = transpose != Transpose::no;
  spmv::check_vectors((transposed ? a.cols : a.rows) * columns, (transposed ? a.rows : a.cols) * columns, x, y);
  const Operands operands{x.data(), y.data(), alpha, beta};
  if (alpha == 0 || transposed) {
    operands.start({0, std::ssize(y)});
    if (alpha == 0) return;
    return columns == 1 ? scatter_vector(a, operands) : add_block(a, true, {0, a.rows}, columns, operands);
  }
  const Pattern offsets{a.rows, a.cols, a.row_ptr.data()};
  const int parts = threads_for((offsets.nnz() + row_cost * a.rows) * columns, work_per_thread, threads);
  parallel_for(parts, [&](int part) {
    const Range rows = balanced_rows(offsets, part, parts, row_cost);
    if (columns == 1) return multiply_vector(a, rows, operands);
    operands.start({rows.begin * columns, rows.end * columns});
    add_block(a, false, rows, columns, operands);
  });
}

// A row of the stored matrix is a row of the system, whose terms are gathered, or if transposed a column, scattered.
template <Index I>
void solve(const CsrView<float, I>& a, Triangle triangle, Diagonal diagonal, Transpose transpose, std::span<double> x) {
  check_length("b", x.size(), a.rows, "one for each row");
  const bool lower = triangle == Triangle::lower;
  const bool transposed = transpose != Transpose::no;
  for (std::int64_t step = 0; step < a.rows; ++step) {
    const std::int64_t row = lower != transposed ? step : a.rows - 1 - step;
    const auto for_each_term = [&](const auto& body) {
      for (I entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry) {
        const std::int64_t col = a.col_idx[entry];
        if (lower ? col < row : col > row) body(col, double{a.values[entry]});
      }
    };
    double unknown = x[row];
    if (!transposed) for_each_term([&](std::int64_t col, double value) { unknown -= value * x[col]; });
    if (diagonal == Diagonal::stored) unknown /= diagonal_of(a, row);
    if (transposed) for_each_term([&](std::int64_t col, double value) { x[col] -= value * unknown; });
    x[row] = unknown;
  }
}

template void multiply(const CsrView<float, std::int32_t>&, Transpose, std::int64_t, std::span<const double>,
                       std::span<double>, double, double, int);
template void multiply(const CsrView<float, std::int64_t>&, Transpose, std::int64_t, std::span<const double>,
                       std::span<double>, double, double, int);
template void solve(const CsrView<float, std::int32_t>&, Triangle, Diagonal, Transpose, std::span<double>);
template void solve(const CsrView<float, std::int64_t>&, Triangle, Diagonal, Transpose, std::span<double>);

}  // namespace sparsewise::widened
