#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <sparsewise/block.hpp>
#include <sparsewise/csr.hpp>
#include <sparsewise/operator.hpp>
#include <sparsewise/options.hpp>
#include <sparsewise/planned.hpp>

namespace sparsewise {

enum class Triangle { lower, upper };

enum class Diagonal {
  stored,  ///< A zero or missing one is refused with its row.
  unit,    ///< All ones, whatever is stored there.
};

/// A planned solve with one triangle of a square matrix. Entries of the other triangle are ignored.
/// planned.hpp has `update_values`, which needs no new analysis, and `report`.
template <Scalar T>
class Trsv : public Operator<T>, public detail::Planned<T> {
 public:
  template <Index I>
  Trsv(const CsrView<T, I>& a, Triangle triangle, Diagonal diagonal, const Options& options = {})
      : Trsv(a, triangle, diagonal, Transpose::no, options) {}

  /// `triangle` names the part of `a` as it is stored, before any transposition.
  template <Index I>
  Trsv(const CsrView<T, I>& a, Triangle triangle, Diagonal diagonal, Transpose transpose, const Options& options = {})
      : detail::Planned<T>(plan(a, triangle, diagonal, transpose, options), {a.rows, a.cols}, transpose) {}

  Trsv(const SharedMatrix<T>& a, Triangle triangle, Diagonal diagonal, const Options& options = {});

  /// Solves for x. It may be b itself, but any other overlap is refused.
  /// Allocates nothing, and may be called from several threads at once.
  void apply(std::span<const T> b, std::span<T> x) const final;

  /// Solves for each column of B, with the columns shared among threads. X may be B itself. The two need not have
  /// one order; row-major blocks are solved by way of a few columns of workspace.
  void apply_block(const BlockView<const T>& b, const BlockView<T>& x) const;

  /// The same for complex vectors and a real matrix, whose values stay real and are read once.
  void apply(std::span<const std::complex<T>> b, std::span<std::complex<T>> x) const
    requires RealScalar<T>;
  void apply_block(const BlockView<const std::complex<T>>& b, const BlockView<std::complex<T>>& x) const
    requires RealScalar<T>;

  [[nodiscard]] std::int64_t rows() const final { return this->shape().rows; }
  [[nodiscard]] std::int64_t cols() const final { return rows(); }

 private:
  static std::unique_ptr<detail::Engine<T>> plan(const ViewOf<T>& a, Triangle triangle, Diagonal diagonal,
                                                 Transpose transpose, const Options& options);
};

}  // namespace sparsewise
