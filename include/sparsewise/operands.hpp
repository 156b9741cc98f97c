// The arguments of the Krylov methods. They refer to the caller's objects, and convert implicitly.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <span>
#include <sparsewise/block.hpp>
#include <sparsewise/csr.hpp>
#include <sparsewise/error.hpp>
#include <sparsewise/operator.hpp>
#include <type_traits>
#include <utility>
#include <variant>

namespace sparsewise {
namespace detail {

/// Eigen's dense vectors and matrices, and maps and blocks of them.
template <class Dense>
concept Strided = requires(Dense& dense) {
  dense.data();
  dense.rowStride();
  dense.colStride();
};

template <class Function, class T>
concept VectorFunction = !Strided<Function> && std::invocable<Function&, std::span<const T>, std::span<T>>;

template <Scalar T, Index I>
T scalar_of(const CsrView<T, I>& a);
template <Scalar T>
T scalar_of(const Operator<T>& a);

/// The first of the types whose spans the function takes.
template <class Function, class T, class... Others>
auto first_taken() {
  if constexpr (VectorFunction<Function, T>) {
    return T{};
  } else if constexpr (sizeof...(Others) > 0) {
    return first_taken<Function, Others...>();
  }
}

template <class Function,
          Scalar T = decltype(first_taken<Function, double, float, std::complex<double>, std::complex<float>>())>
T scalar_of(Function& a);

}  // namespace detail

/// The value type of a matrix, an operator or a function. A function that takes any type works in `double`.
template <class A>
using ScalarOf = decltype(detail::scalar_of(std::declval<A&>()));

/// One vector or several: whatever converts to a span, a `BlockView`, or one of Eigen's vectors or matrices.
template <class T>
class Vectors {
 public:
  Vectors() = default;

  // NOLINTBEGIN(bugprone-forwarding-reference-overload): the constraints leave copying alone.
  template <class... Parts>
    requires(std::constructible_from<std::span<T>, Parts...> && !(detail::Strided<Parts> || ...))
  Vectors(Parts&&... parts) : block_{0, 1, std::span<T>(std::forward<Parts>(parts)...)} {
    block_.rows = std::ssize(block_.values);
  }

  template <detail::Strided Dense>
    requires std::convertible_to<decltype(std::declval<Dense&>().data()), T*>
  Vectors(Dense&& dense) : block_{dense.rows(), dense.cols(), {}} {
    const bool by_columns = dense.rowStride() == 1;
    if (!by_columns && dense.colStride() != 1 && dense.cols() > 1) {
      throw Error(ErrorCode::invalid_argument, "neither the rows nor the columns of the vectors are contiguous");
    }
    block_.order = by_columns ? Order::column_major : Order::row_major;
    if (dense.size() == 0) return;
    block_.stride = !by_columns ? dense.rowStride() : dense.cols() > 1 ? dense.colStride() : 0;
    const auto last = (dense.rows() - 1) * dense.rowStride() + (dense.cols() - 1) * dense.colStride();
    block_.values = {dense.data(), dense.data() + last + 1};
  }
  // NOLINTEND(bugprone-forwarding-reference-overload)

  template <class U>
    requires std::convertible_to<U*, T*>
  Vectors(const BlockView<U>& block) : block_{block.rows, block.cols, block.values, block.order, block.stride} {}

  [[nodiscard]] const BlockView<T>& block() const { return block_; }

 private:
  BlockView<T> block_{0, 1, {}};
};

/// An `Operator`, or a function `f(x, y)` of two spans that sets y.
template <Scalar T>
class OperatorRef {
 public:
  using Function = std::function<void(std::span<const T> x, std::span<T> y)>;

  OperatorRef(const Operator<T>& op) : target_(&op) {}
  template <detail::VectorFunction<T> Callable>
  OperatorRef(Callable&& function)  // NOLINT(bugprone-forwarding-reference-overload)
      : target_(Function(std::ref(function))) {}

  [[nodiscard]] const std::variant<const Operator<T>*, Function>& target() const { return target_; }

 private:
  std::variant<const Operator<T>*, Function> target_;
};

/// What stands for A.
template <Scalar T>
using MatrixOrOperator = std::variant<CsrView<T, std::int32_t>, CsrView<T, std::int64_t>, OperatorRef<T>>;

}  // namespace sparsewise
