#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <sparsewise/block.hpp>
#include <sparsewise/csr.hpp>
#include <sparsewise/options.hpp>
#include <sparsewise/planned.hpp>

namespace sparsewise {

/// A planned product of a sparse matrix and a dense block. It runs on the CPU.
/// planned.hpp has `update_values` and `report`.
template <Scalar T>
class Spmm : public detail::Planned<T> {
  using Complex = std::complex<RealOf<T>>;

 public:
  /// The plan takes blocks in this `order`. It is tuned for so many `columns`, and takes any number.
  template <Index I>
  Spmm(const CsrView<T, I>& a, std::int64_t columns, Order order, const Options& options = {})
      : Spmm(a, Transpose::no, columns, order, options) {}

  /// With `Transpose::yes`, A below is the transpose of `a`, and with `Transpose::conjugate` its conjugate transpose.
  template <Index I>
  Spmm(const CsrView<T, I>& a, Transpose transpose, std::int64_t columns, Order order, const Options& options = {})
      : detail::Planned<T>(plan(a, transpose, columns, order, options), {a.rows, a.cols}, transpose) {}

  Spmm(const SharedMatrix<T>& a, std::int64_t columns, Order order, const Options& options = {});

  /// Y = alpha A X + beta Y. With `beta == 0` Y is not read, and with `alpha == 0` X is not.
  /// Refuses blocks that share an element. May be called from several threads at once.
  void apply(const BlockView<const T>& x, const BlockView<T>& y, T alpha = 1, T beta = 0) const;

  /// The same for a real matrix and complex blocks of its precision. The values stay real.
  template <RealScalar = T>
  void apply(const BlockView<const Complex>& x, const BlockView<Complex>& y, Complex alpha = 1,
             Complex beta = 0) const {
    apply_complex(x, y, alpha, beta);
  }

  [[nodiscard]] std::int64_t rows() const { return this->shape().rows; }
  [[nodiscard]] std::int64_t cols() const { return this->shape().cols; }

 private:
  void apply_complex(const BlockView<const Complex>& x, const BlockView<Complex>& y, Complex alpha, Complex beta) const;
  static std::unique_ptr<detail::Engine<T>> plan(const ViewOf<T>& a, Transpose transpose, std::int64_t columns,
                                                 Order order, const Options& options);
};

}  // namespace sparsewise
