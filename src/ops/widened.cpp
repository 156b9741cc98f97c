#include "ops/widened.hpp"

#include "matrix/check.hpp"

namespace sparsewise::widened {
namespace {

template <Index I>
double diagonal_of(const CsrView<float, I>& a, std::int64_t row) {
  double sum = 0;
  for (I entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry)
    sum += a.col_idx[entry] == row ? a.values[entry] : 0;
  return sum;
}

}  // namespace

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

template void solve(const CsrView<float, std::int32_t>&, Triangle, Diagonal, Transpose, std::span<double>);
template void solve(const CsrView<float, std::int64_t>&, Triangle, Diagonal, Transpose, std::span<double>);

}  // namespace sparsewise::widened
