// `solve` and `Solver` for Eigen's matrices.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <sparsewise/eigen/views.hpp>
#include <sparsewise/solver.hpp>
#include <utility>

namespace sparsewise::eigen {
namespace detail {

/// What a matrix of T gives for these vectors: complex if either is.
template <Scalar T, class Dense>
using ResultFor = Eigen::Matrix<typename Eigen::ScalarBinaryOpTraits<T, typename Dense::Scalar>::ReturnType,
                                Eigen::Dynamic, Dense::ColsAtCompileTime>;

/// Calls `solve(b, x)` with spans of T for each column of a block. For a real T, each part of a complex column is one.
/// `x` holds the first guess, and gets what `solve` leaves even if that throws.
template <Scalar T, class In, class Out, class Solve>
void solve_columns(const Eigen::MatrixBase<In>& b, Eigen::MatrixBase<Out>& x, const Solve& solve) {
  using Vector = Eigen::Vector<T, Eigen::Dynamic>;
  static_assert(ComplexScalar<typename Out::Scalar> || (RealScalar<T> && RealScalar<typename In::Scalar>),
                "x must be complex");
  if (x.cols() != b.cols()) throw Error(ErrorCode::invalid_argument, "b and x differ in their numbers of columns");
  const auto solve_one = [&](const Eigen::Ref<const Vector>& in, auto unknowns) {
    Vector out = unknowns;
    try {
      solve(span_of(in), span_of(out));
    } catch (const NotConverged&) {
      unknowns = out;
      throw;
    }
    unknowns = out;
  };
  for (Eigen::Index k = 0; k < b.cols(); ++k) {
    if constexpr (std::same_as<typename Out::Scalar, T>) {
      solve_one(b.col(k).template cast<T>(), x.col(k));
    } else {
      solve_one(b.col(k).real(), x.col(k).real());
      solve_one(b.col(k).imag(), x.col(k).imag());
    }
  }
}

}  // namespace detail

/// Solves by the method that is expected to be fastest, with the members of Eigen's own solvers. Unlike those, it
/// needs both triangles stored, and throws `NotConverged` where it finds no solution. One thread at a time may use it.
template <Scalar T = double, Index I = int>
class Solver {
 public:
  template <class Dense>
  using Solution = detail::ResultFor<T, Dense>;

  Solver() = default;
  /// The options' tables must outlive each `compute`.
  explicit Solver(SolverOptions options) : options_(std::move(options)) { options_.borrow = false; }

  template <class Matrix>
  explicit Solver(const Eigen::SparseMatrixBase<Matrix>& a, SolverOptions options = {}) : Solver(std::move(options)) {
    compute(a);
  }

  /// A matrix with the last one's pattern keeps as much of the set-up as pays. If it is refused, there is no matrix.
  template <class Matrix>
  Solver& compute(const Eigen::SparseMatrixBase<Matrix>& a) {
    std::optional<sparsewise::Solver<T>> solver = std::exchange(solver_, std::nullopt);
    detail::with_rows<I>(a, [&](const CsrView<T, I>& view) {
      if (!solver || !takes_values(*solver, view)) solver.emplace(view, options_);
    });
    solver_ = std::move(solver);
    result_ = {.converged = true};
    return *this;
  }

  /// For a vector, or for each column of a block. A real matrix solves for the parts of a complex one in turn.
  template <class Dense>
  [[nodiscard]] Solution<Dense> solve(const Eigen::MatrixBase<Dense>& b) const {
    return solveWithGuess(b, Solution<Dense>::Zero(b.rows(), b.cols()));
  }

  /// `x` holds the first guess and gets the solution, or with `NotConverged` the best iterate.
  template <class Dense, class Out>
  void solve(const Eigen::MatrixBase<Dense>& b, Eigen::MatrixBase<Out>& x) const {
    detail::solve_columns<T>(b, x, [&](std::span<const T> in, std::span<T> out) {
      try {
        result_ = computed().solve(in, out);
      } catch (const NotConverged& failure) {
        result_ = failure.result();
        throw;
      }
    });
  }

  // NOLINTBEGIN(readability-identifier-naming): Eigen's solvers have these.
  template <class Dense, class Guess>
  [[nodiscard]] Solution<Dense> solveWithGuess(const Eigen::MatrixBase<Dense>& b,
                                               const Eigen::MatrixBase<Guess>& guess) const {
    Solution<Dense> x = guess;
    solve(b, x);
    return x;
  }

  template <class Matrix>
  Solver& analyzePattern(const Matrix& /*a*/) {
    return *this;
  }
  // NOLINTEND(readability-identifier-naming)

  template <class Matrix>
  Solver& factorize(const Matrix& a) {
    return compute(a);
  }

  [[nodiscard]] Eigen::ComputationInfo info() const {
    if (!solver_) return Eigen::InvalidInput;
    return result_.converged ? Eigen::Success : Eigen::NoConvergence;
  }
  /// These two are of the last right-hand side.
  [[nodiscard]] Eigen::Index iterations() const { return result_.iterations; }
  [[nodiscard]] double error() const { return result_.residual; }
  [[nodiscard]] Eigen::Index rows() const { return solver_ ? solver_->rows() : 0; }
  [[nodiscard]] Eigen::Index cols() const { return rows(); }
  [[nodiscard]] const SolverReport& report() const { return computed().report(); }

 private:
  // False for another pattern. Any other fault of the matrix comes up again in a new solver.
  static bool takes_values(sparsewise::Solver<T>& solver, const CsrView<T, I>& a) {
    try {
      solver.update_values(a);
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_matrix && error.code() != ErrorCode::invalid_argument) throw;
      return false;
    }
  }

  sparsewise::Solver<T>& computed() const {
    if (!solver_) throw Error(ErrorCode::invalid_argument, "the solver has no matrix; call compute first");
    return *solver_;
  }

  SolverOptions options_;
  mutable std::optional<sparsewise::Solver<T>> solver_;  // Eigen's `solve` is const, but ours learns from each.
  mutable SolveResult result_;
};

template <class Matrix>
Solver(const Eigen::SparseMatrixBase<Matrix>&, SolverOptions = {}) -> Solver<typename Matrix::Scalar>;

/// Solves A x = b once, for a vector or for each column of a block. Throws `NotConverged` if there is no solution.
template <class Matrix, class Dense>
auto solve(const Eigen::SparseMatrixBase<Matrix>& a, const Eigen::MatrixBase<Dense>& b, SolverOptions options = {}) {
  using T = typename Matrix::Scalar;
  using I = std::conditional_t<sizeof(typename Matrix::StorageIndex) == 8, std::int64_t, std::int32_t>;
  using Solution = detail::ResultFor<T, Dense>;
  constexpr int parts = std::same_as<typename Solution::Scalar, T> ? 1 : 2;
  options.expected_solves = std::max<std::int64_t>(options.expected_solves, parts * b.cols());
  options.atol /= std::sqrt(parts);
  options.borrow = true;
  return detail::with_rows<I>(a, [&](const CsrView<T, I>& view) {
    sparsewise::Solver<T> solver(view, options);
    Solution x = Solution::Zero(b.rows(), b.cols());
    detail::solve_columns<T>(b, x, [&](std::span<const T> in, std::span<T> out) { solver.solve(in, out); });
    return x;
  });
}

}  // namespace sparsewise::eigen
