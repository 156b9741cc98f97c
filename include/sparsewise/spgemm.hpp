// Sparse matrix-matrix products. A result has sorted rows, and a pattern that depends only on the patterns of
// the factors. Here `Options::memory_limit` bounds the result and the workspace together.
#pragma once

#include <memory>
#include <span>
#include <sparsewise/csr.hpp>
#include <sparsewise/options.hpp>
#include <sparsewise/planned.hpp>

namespace sparsewise {

namespace detail {

/// A product on the CPU, or one on a GPU.
template <Scalar T>
class SpgemmEngine {
 public:
  virtual ~SpgemmEngine() = default;
  virtual void update_values(std::span<const T> a_values, std::span<const T> b_values) = 0;
  /// It checks the patterns.
  virtual void update_matrices(const ViewOf<T>& a, const ViewOf<T>& b) = 0;
  /// With the index type of the factors.
  [[nodiscard]] virtual ViewOf<T> result() const = 0;
  [[nodiscard]] virtual const Report& report() const = 0;
};

}  // namespace detail

/// A B, once: `expected_calls` and `borrow` play no part. Refuses a result with more nonzeros than I can count.
template <Scalar T, Index I>
Csr<T, I> multiply(const CsrView<T, I>& a, const CsrView<T, I>& b, const Options& options = {});

/// The entries of A B that `mask` stores too. The mask's values are not read, and may be left out.
template <Scalar T, Index I>
Csr<T, I> multiply_masked(const CsrView<T, I>& a, const CsrView<T, I>& b, const CsrView<T, I>& mask,
                          const Options& options = {});

/// R A P, such as multigrid's coarse operator, in the order that starts with fewer products.
template <Scalar T, Index I>
Csr<T, I> triple_product(const CsrView<T, I>& r, const CsrView<T, I>& a, const CsrView<T, I>& p,
                         const Options& options = {});

/// The transpose, with sorted rows and duplicates summed.
template <Scalar T, Index I>
Csr<T, I> transpose(const CsrView<T, I>& a);

/// The same with each value conjugated.
template <Scalar T, Index I>
Csr<T, I> conjugate_transpose(const CsrView<T, I>& a) {
  Csr<T, I> result = transpose(a);
  if constexpr (ComplexScalar<T>) {
    for (T& value : result.values) value = std::conj(value);
  }
  return result;
}

/// A product that keeps its pattern, so that new values of the factors cost only arithmetic.
template <Scalar T, Index I = int>
class Spgemm {
 public:
  /// Computes the first product, which counts as one of `expected_calls`.
  Spgemm(const CsrView<T, I>& a, const CsrView<T, I>& b, const Options& options = {});
  Spgemm(const CsrView<T, I>& a, const CsrView<T, I>& b, const CsrView<T, I>& mask, const Options& options = {});

  /// Recomputes the result's values in place, from values in the order of the matrices that were planned.
  void update_values(std::span<const T> a_values, std::span<const T> b_values) {
    engine_->update_values(a_values, b_values);
  }

  /// The same from whole matrices, which must store the planned entries, in any order. Other patterns are refused.
  void update_values(const CsrView<T, I>& a, const CsrView<T, I>& b) { engine_->update_matrices(a, b); }

  /// Valid, at the same addresses, for as long as the plan lives. A CUDA plan's is in device memory.
  [[nodiscard]] CsrView<T, I> result() const { return std::get<CsrView<T, I>>(engine_->result()); }
  [[nodiscard]] const Report& report() const { return engine_->report(); }

 private:
  std::unique_ptr<detail::SpgemmEngine<T>> engine_;
};

}  // namespace sparsewise
