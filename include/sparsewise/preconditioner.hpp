#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <sparsewise/csr.hpp>
#include <sparsewise/operator.hpp>
#include <sparsewise/options.hpp>
#include <sparsewise/planned.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sparsewise {

enum class Preconditioning {
  none,
  jacobi,
  ilu0,  ///< Incomplete LU with no fill.
  ic0,   ///< Incomplete Cholesky with no fill, from the lower triangle.
  amg,   ///< Algebraic multigrid.
  /// `ilu0`; but `none` for `minres`, and for an operator, which has no entries to factor. A GPU tries `jacobi` first.
  automatic,
};

/// The enumerator's own name.
std::string_view name_of(Preconditioning kind);

/// Every name that a `Preconditioner` takes.
std::vector<std::string> preconditioner_names();

/// The preconditioner is made from A + amount diag(A). The system that is solved stays the same.
struct Shift {
  double amount = 0;
  /// Raise the amount until every pivot is sound, instead of refusing the matrix.
  bool automatic = false;
};

/// A dense table in the caller's array, row by row. Whatever takes one copies it.
struct Table {
  std::span<const double> values{};
  int columns = 0;
};

struct PreconditionerOptions {
  Shift shift{};
  /// For multigrid on elasticity: a row for each node, with its two or three coordinates.
  Table coordinates{};
  /// For multigrid: a row for each unknown, and a column for each vector that A nearly takes to zero.
  Table near_null_space{};
  /// For `minres`: Jacobi and ILU(0) take the magnitudes of their pivots.
  bool definite = false;
};

namespace solvers {
template <Scalar T>
class PreconditionerPlan;
}  // namespace solvers

/// An approximate inverse of a square matrix. A bad pivot is refused with its row.
template <Scalar T>
class Preconditioner : public Operator<T> {
 public:
  /// `name` is one of `preconditioner_names()`. `options` plan its kernels.
  template <Index I>
  Preconditioner(const CsrView<T, I>& a, std::string_view name, const PreconditionerOptions& settings = {},
                 const Options& options = {})
      : Preconditioner(name, a, settings, options) {}

  template <Index I>
  Preconditioner(const CsrView<T, I>& a, Preconditioning kind, Shift shift = {}, const Options& options = {})
      : Preconditioner(name_of(kind == Preconditioning::automatic ? Preconditioning::ilu0 : kind), a, {shift},
                       options) {}

  Preconditioner(Preconditioner&& other) noexcept;
  Preconditioner& operator=(Preconditioner&& other) noexcept;
  ~Preconditioner() override;

  /// x is about the inverse of A times b. It may be b itself. Several threads may call it at once.
  void apply(std::span<const T> b, std::span<T> x) const final;

  /// Takes new values for the same pattern, and keeps the plans. If Jacobi, ILU(0) or IC(0) refuses them, the old
  /// factors stay.
  void update_values(std::span<const T> values);

  /// The same from a whole matrix, which must store the planned entries, in any order. Another pattern is refused.
  template <Index I>
  void update_values(const CsrView<T, I>& a) {
    update_matrix(a);
  }

  [[nodiscard]] std::int64_t rows() const final;
  [[nodiscard]] std::int64_t cols() const final { return rows(); }
  [[nodiscard]] std::span<const T> as_diagonal() const final;
  [[nodiscard]] std::string_view name() const;
  /// The amount of the shift in use.
  [[nodiscard]] double shift() const;
  /// Such as "ILU(0), shift 0, forward blocks, backward slices".
  [[nodiscard]] std::string details() const;
  /// For the library's own use.
  [[nodiscard]] const solvers::PreconditionerPlan<T>& plan() const;

 private:
  struct State;

  Preconditioner(std::string_view name, const ViewOf<T>& a, const PreconditionerOptions& settings,
                 const Options& options);
  void update_matrix(const ViewOf<T>& a);

  std::unique_ptr<State> state_;
};

}  // namespace sparsewise
