// Products that need no plan. They read the caller's arrays as they stand, and keep nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <sparsewise/block.hpp>
#include <sparsewise/csr.hpp>
#include <sparsewise/options.hpp>
#include <type_traits>

namespace sparsewise {
namespace detail {

/// Whether T can hold every V.
template <Scalar T, Scalar V>
constexpr bool holds = sizeof(RealOf<T>) >= sizeof(RealOf<V>) && (ComplexScalar<T> || RealScalar<V>);

template <Scalar V, Index I, Scalar T>
void multiply_vector(const CsrView<V, I>& a, Transpose transpose, std::span<const T> x, std::span<T> y, T alpha,
                     T beta);

template <Scalar V, Index I, Scalar T>
void multiply_block(const CsrView<V, I>& a, Transpose transpose, const BlockView<const T>& x, const BlockView<T>& y,
                    T alpha, T beta);

}  // namespace detail

/// y = alpha A x + beta y. With `beta == 0` y is not read, and with `alpha == 0` x is not. Overlapping x and y are
/// refused. So is a malformed matrix, but y may by then be partly written.
template <Scalar T, Index I>
void multiply(const CsrView<T, I>& a, std::type_identity_t<std::span<const T>> x, std::type_identity_t<std::span<T>> y,
              std::type_identity_t<T> alpha = 1, std::type_identity_t<T> beta = 0) {
  detail::multiply_vector(a, Transpose::no, x, y, alpha, beta);
}

/// The same, where A is `a`, its transpose or its conjugate transpose. The vectors may be of a wider type than the
/// matrix, such as `double` for `float`, or complex for real. The product is computed in theirs.
template <Scalar V, Index I, std::ranges::contiguous_range Y, Scalar T = std::ranges::range_value_t<Y>>
  requires detail::holds<T, V>
void multiply(const CsrView<V, I>& a, Transpose transpose, std::type_identity_t<std::span<const T>> x, Y&& y,
              std::type_identity_t<T> alpha = 1, std::type_identity_t<T> beta = 0) {
  detail::multiply_vector(a, transpose, x, std::span<T>(y), alpha, beta);
}

/// The same for blocks. Each may be in either order; row-major is the faster.
template <Scalar V, Index I, Scalar T>
  requires detail::holds<T, V>
void multiply(const CsrView<V, I>& a, Transpose transpose, const std::type_identity_t<BlockView<const T>>& x,
              const BlockView<T>& y, std::type_identity_t<T> alpha = 1, std::type_identity_t<T> beta = 0) {
  detail::multiply_block(a, transpose, x, y, alpha, beta);
}

/// Which entries of each row of a product to keep. Zeros and NaNs never are.
struct Largest {
  /// At most so many, by value and not by magnitude. Of equal values, those in the lower columns.
  std::optional<std::int64_t> top_k{};
  /// Only values above this, once it is rounded to their type.
  std::optional<double> threshold{};
  /// Order each row by falling value, instead of by rising column.
  bool largest_first = false;
};

/// The largest entries of each row of A B, without ever storing the whole product. The result is the same for any
/// number of threads. Of the options it reads `threads`, and `memory_limit`, which bounds the result's entries.
template <RealScalar T, Index I>
Csr<T, I> multiply_largest(const CsrView<T, I>& a, const CsrView<T, I>& b, const Largest& wanted,
                           const Options& options = {});

}  // namespace sparsewise
