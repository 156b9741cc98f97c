// Right-hand sides are independent, so threads that take whole ones never wait, as they do within one solve.
#include "ops/trsv/block_solve.hpp"

#include <sparsewise/error.hpp>

#include "base/interrupt.hpp"
#include "base/memory.hpp"
#include "base/threads.hpp"
#include "base/value_types.hpp"
#include "matrix/block.hpp"

namespace sparsewise::trsv {
namespace {

// A row-major block is copied so many columns at a time, to make use of each cache line.
constexpr std::int64_t columns_together = 8;
constexpr std::int64_t rows_a_thread = 1024;

template <class T>
struct Strided {
  Strided(const BlockView<T>& block, BlockShape shape)
      : values(block.values.data()),
        row_step(block.order == Order::row_major ? shape.stride : 1),
        col_step(block.order == Order::row_major ? 1 : shape.stride) {}

  [[nodiscard]] T& at(std::int64_t row, std::int64_t col) const { return values[row * row_step + col * col_step]; }

  T* values;
  std::int64_t row_step;
  std::int64_t col_step;
};

template <class T>
void solve_columns(const ColumnSolver<T>& plan, Range cols, Strided<const T> b, Strided<T> x) {
  if (b.row_step == 1 && x.row_step == 1) {
    for (std::int64_t col = cols.begin; col < cols.end; ++col) {
      check_interrupt();
      plan.apply(&b.at(0, col), &x.at(0, col));
    }
    return;
  }
  const std::int64_t rows = plan.rows;
  Array<T> work(rows * std::min(columns_together, cols.size()));
  for (std::int64_t first = cols.begin; first < cols.end; first += columns_together) {
    check_interrupt();
    const std::int64_t count = std::min(columns_together, cols.end - first);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t k = 0; k < count; ++k) work[k * rows + row] = b.at(row, first + k);
    }
    for (std::int64_t k = 0; k < count; ++k) plan.apply(&work[k * rows], &work[k * rows]);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t k = 0; k < count; ++k) x.at(row, first + k) = work[k * rows + row];
    }
  }
}

}  // namespace

template <Scalar T>
void solve_block(const ColumnSolver<T>& plan, int threads, const BlockView<const T>& b, const BlockView<T>& x) {
  const std::int64_t rows = plan.rows;
  const BlockShape b_shape = checked_block("B", b, rows, b.cols);
  const BlockShape x_shape = checked_block("X", x, rows, b.cols);
  const bool in_place = b.values.data() == x.values.data() && b.order == x.order && b_shape.stride == x_shape.stride;
  if (!in_place && blocks_overlap<T>(b.values.data(), b_shape, x.values.data(), x_shape)) {
    throw Error(ErrorCode::invalid_argument, "B and X overlap in part; give the same block, or separate ones");
  }
  if (rows == 0) return;
  // With fewer columns than the plan has threads, each solve keeps them all.
  const int parts = b.cols < plan.own_threads ? 1 : threads_for(b.cols, ceil_div(rows_a_thread, rows), threads);
  parallel_for(parts, [&](int part) {
    solve_columns<T>(plan, share(b.cols, part, parts), {b, b_shape}, {x, x_shape});
  });
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, solve_block);

}  // namespace sparsewise::trsv
