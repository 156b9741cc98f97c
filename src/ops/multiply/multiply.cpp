#include <sparsewise/multiply.hpp>

#include "base/value_types.hpp"
#include "matrix/block.hpp"
#include "ops/multiply/dense.hpp"
#include "ops/spmv/vectors.hpp"

namespace sparsewise {
namespace {

template <class T>
unplanned::Dense<T> dense_of(const BlockView<T>& block, const BlockShape& shape) {
  if (block.order == Order::row_major) return {block.values.data(), shape.stride, 1};
  return {block.values.data(), 1, shape.stride};
}

template <Scalar T>
void multiply_blocks(const unplanned::LiveMatrix& a, Transpose transpose, const BlockView<const T>& x,
                     const BlockView<T>& y, T alpha, T beta) {
  const bool plain = transpose == Transpose::no;
  const BlockShape x_shape = checked_block("X", x, plain ? a.cols : a.rows, x.cols);
  const BlockShape y_shape = checked_block("Y", y, plain ? a.rows : a.cols, x.cols);
  if (blocks_overlap<T>(x.values.data(), x_shape, y.values.data(), y_shape)) {
    throw Error(ErrorCode::invalid_argument, "X and Y overlap; give the product a block of its own");
  }
  unplanned::compute<T>({a, transpose, dense_of(x, x_shape), dense_of(y, y_shape), x.cols, alpha, beta});
}

}  // namespace

template <Scalar V, Index I, Scalar T>
void detail::multiply_vector(const CsrView<V, I>& a, Transpose transpose, std::span<const T> x, std::span<T> y, T alpha,
                             T beta) {
  const unplanned::LiveMatrix live = unplanned::live_matrix(a);
  const bool plain = transpose == Transpose::no;
  spmv::check_vectors(plain ? a.rows : a.cols, plain ? a.cols : a.rows, x, y);
  unplanned::compute<T>({live, transpose, {x.data(), 1, 1}, {y.data(), 1, 1}, 1, alpha, beta});
}

template <Scalar V, Index I, Scalar T>
void detail::multiply_block(const CsrView<V, I>& a, Transpose transpose, const BlockView<const T>& x,
                            const BlockView<T>& y, T alpha, T beta) {
  multiply_blocks(unplanned::live_matrix(a), transpose, x, y, alpha, beta);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define SW_PRODUCTS_WITH(V, I, T) \
  SW_ONE_FUNCTION(detail::multiply_vector, V, I, T) SW_ONE_FUNCTION(detail::multiply_block, V, I, T)
#define SW_PRODUCTS(V, T) SW_PRODUCTS_WITH(V, std::int32_t, T) SW_PRODUCTS_WITH(V, std::int64_t, T)
// NOLINTEND(bugprone-macro-parentheses)
SW_VALUE_TYPES(SW_PRODUCTS, float)
SW_PRODUCTS(double, double)
SW_PRODUCTS(double, std::complex<double>)
SW_COMPLEX_TYPES(SW_PRODUCTS, std::complex<float>)
SW_PRODUCTS(std::complex<double>, std::complex<double>)

}  // namespace sparsewise
