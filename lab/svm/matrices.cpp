#include "svm/matrices.hpp"

#include <algorithm>
#include <cmath>

#include "base/interrupt.hpp"
#include "base/value_types.hpp"
#include "svm/blas.hpp"

namespace sparsewise::learn::svm {
namespace {

using blas::Transposed;

// Halving stops at triangles that fit in the first-level cache with a strip of their right-hand sides.
constexpr std::int64_t leaf_rows = 32;
constexpr std::int64_t rows_per_thread = 128;

// Calls `body(range)` for equal shares of [0, count).
template <class Body>
void for_shares(std::int64_t count, int threads, const Body& body) {
  const int parts = threads_for(count, rows_per_thread, threads);
  parallel_for(parts, [&](int part) { body(share(count, part, parts)); });
}

// The same for rows that have equal shares of an upper triangle.
template <class Body>
void for_triangle_shares(std::int64_t rows, int threads, const Body& body) {
  const int parts = threads_for(rows, rows_per_thread, threads);
  const auto start = [=](int part) { return rows - std::llround(rows * std::sqrt(1 - 1.0 * part / parts)); };
  parallel_for(parts, [&](int part) { body(Range{start(part), start(part + 1)}); });
}

template <class T>
void square(Transposed transposed, T alpha, Input<T> a, T beta, Block<T> c, int threads) {
  const auto vectors = [&](Range some) {
    return transposed == Transposed::first ? a.part({0, a.rows}, some) : a.part(some);
  };
  for_triangle_shares(c.rows, threads, [&](Range rows) {
    const Range right{rows.end, c.cols};
    blas::square(transposed, alpha, vectors(rows), beta, c.part(rows, rows));
    blas::multiply(transposed, alpha, vectors(rows), vectors(right), beta, c.part(rows, right));
  });
}

std::pair<Range, Range> halves(std::int64_t count) {
  const std::int64_t middle = ceil_div(count / 2, leaf_rows) * leaf_rows;
  return {{0, middle}, {middle, count}};
}

// b = u^-T b
template <class T>
void substitute(Input<T> u, Block<T> b) {
  if (u.rows <= leaf_rows) return loops<T>().substitute(u, b);
  const auto [top, bottom] = halves(u.rows);
  substitute(u.part(top, top), b.part(top));
  blas::multiply<T>(Transposed::first, -1, u.part(top, bottom), b.part(top), 1, b.part(bottom));
  substitute(u.part(bottom, bottom), b.part(bottom));
}

}  // namespace

template <class T>
Block<T> gather_rows(Block<const T> from, std::span<const std::int64_t> rows, Scratch<T>& room) {
  const Block<T> to = room.matrix(std::ssize(rows), from.cols);
  for (std::int64_t k = 0; k < to.rows; ++k) std::copy_n(from[rows[k]], from.cols, to[k]);
  return to;
}

template <class T>
void dot_products(Input<T> a, Input<T> b, Block<T> c, int threads) {
  const bool tall = c.rows >= c.cols;
  for_shares(tall ? c.rows : c.cols, threads, [&](Range some) {
    const Range rows = tall ? some : Range{0, c.rows};
    const Range cols = tall ? Range{0, c.cols} : some;
    blas::multiply<T>(Transposed::second, 1, a.part(rows), b.part(cols), 0, c.part(rows, cols));
  });
}

template <class T>
void own_products(Input<T> a, Block<T> c, int threads) {
  square<T>(Transposed::second, 1, a, 0, c, threads);
}

template <class T>
void add_own_products(Input<T> a, Block<T> c, int threads) {
  square<T>(Transposed::second, 1, a, 1, c, threads);
}

template <class T>
void apply_kernel(const Kernel& kernel, Input<T> products, const T* row_norms, const T* col_norms, Block<T> values,
                  int threads) {
  for_shares(values.rows, threads, [&, kernel_row = loops<T>().kernel_row](Range rows) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      check_interrupt();
      kernel_row(kernel, products[row], row_norms[row], col_norms, values.cols, values[row]);
    }
  });
}

template <class T>
void apply_own_kernel(const Kernel& kernel, Input<T> products, const T* norms, Block<T> values, int threads) {
  for_triangle_shares(values.rows, threads, [&, kernel_row = loops<T>().kernel_row](Range rows) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      check_interrupt();
      kernel_row(kernel, products[row] + row, norms[row], norms + row, values.cols - row, values[row] + row);
      if (kernel.type == KernelType::gaussian) values[row][row] = 1;
    }
  });
}

template <class T>
void copy_triangle(Input<T> from, Block<T> to) {
  for (std::int64_t row = 0; row < to.rows; ++row) std::copy(from[row] + row, from[row] + to.cols, to[row] + row);
}

template <class T>
void eliminate(Input<T> u, Block<T> panel, Block<T> rest, int threads) {
  if (u.rows == 0) return;
  for_shares(panel.cols, threads, [&](Range cols) { substitute<T>(u, panel.part({0, panel.rows}, cols)); });
  square<T>(Transposed::first, -1, panel, 1, rest, threads);
}

// Halving leaves nearly all of the work in large products (Gustavson, 1997).
template <class T>
bool cholesky(Block<T> a, int threads) {
  if (a.rows <= leaf_rows) return blas::factor(a);
  const std::pair<Range, Range> both = halves(a.rows);
  const Block<T> corner = a.part(both.first, both.first);
  const Block<T> panel = a.part(both.first, both.second);
  const Block<T> rest = a.part(both.second, both.second);
  if (!cholesky(corner, threads)) return false;
  eliminate<T>(corner, panel, rest, threads);
  return cholesky(rest, threads);
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, gather_rows);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, dot_products);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, own_products);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, add_own_products);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, apply_kernel);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, apply_own_kernel);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, copy_triangle);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, eliminate);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, cholesky);

}  // namespace sparsewise::learn::svm
