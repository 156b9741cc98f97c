#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <sparsewise/csr.hpp>
#include <sparsewise/multiply.hpp>
#include <sparsewise/operator.hpp>
#include <sparsewise/options.hpp>
#include <sparsewise/planned.hpp>
#include <type_traits>

namespace sparsewise {

/// A planned sparse matrix-vector product. planned.hpp has `update_values` and `report`.
template <Scalar T>
class Spmv : public Operator<T>, public detail::Planned<T> {
  using Complex = std::complex<RealOf<T>>;

 public:
  explicit Spmv(const CsrView<T, std::int32_t>& a, const Options& options = {}) : Spmv(a, Transpose::no, options) {}
  explicit Spmv(const CsrView<T, std::int64_t>& a, const Options& options = {}) : Spmv(a, Transpose::no, options) {}

  /// With `Transpose::yes` or `conjugate`, A below is that transpose of `a`. It is built once, so products are as fast
  /// as plain ones.
  template <Index I>
  Spmv(const CsrView<T, I>& a, Transpose transpose, const Options& options)
      : detail::Planned<T>(plan(a, transpose, options), {a.rows, a.cols}, transpose) {}
  // Deduced, so that `Spmv(a, {})` means default options.
  template <Index I, std::same_as<Transpose> Choice>
  Spmv(const CsrView<T, I>& a, Choice transpose) : Spmv(a, transpose, Options{}) {}
  explicit Spmv(const SharedMatrix<T>& a, const Options& options = {});

  /// y = alpha A x + beta y. With `beta == 0` y is not read, and with `alpha == 0` x is not.
  /// Refuses overlapping x and y. Allocates nothing, and may be called from several threads at once.
  void apply(std::span<const T> x, std::span<T> y, T alpha, T beta = 0) const;
  void apply(std::span<const T> x, std::span<T> y) const final { apply(x, y, 1); }

  /// The same for a real matrix and complex vectors. Its values stay real, and are read once.
  template <RealScalar = T>
  void apply(std::span<const Complex> x, std::span<Complex> y, Complex alpha = 1, Complex beta = 0) const {
    apply_complex(x, y, alpha, beta);
  }

  [[nodiscard]] std::int64_t rows() const final { return this->shape().rows; }
  [[nodiscard]] std::int64_t cols() const final { return this->shape().cols; }

 private:
  static std::unique_ptr<detail::Engine<T>> plan(const ViewOf<T>& a, Transpose transpose, const Options& options);
  void apply_complex(std::span<const Complex> x, std::span<Complex> y, Complex alpha, Complex beta) const;
};

}  // namespace sparsewise
