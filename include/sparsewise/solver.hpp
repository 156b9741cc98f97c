// From matrix to solution, by the method that is expected to be fastest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <sparsewise/csr.hpp>
#include <sparsewise/error.hpp>
#include <sparsewise/report.hpp>
#include <sparsewise/solve.hpp>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace sparsewise {

struct SolverOptions {
  /// About how many right-hand sides will be solved. The choice minimises `setup + expected_solves * solve`.
  std::int64_t expected_solves = 1;
  /// The aim: |b - A x| <= max(rtol |b|, atol) in the 2-norm.
  Tolerance rtol{};
  double atol = 0;
  /// For one solve, over all the methods that it tries; 0 gives a method up only when it makes no progress.
  std::int64_t max_iterations = 0;
  /// One of `solver_methods()`, which is then the only one tried; empty lets the solver choose.
  std::string method{};
  /// For elasticity: a row for each node, with its two or three coordinates.
  Table coordinates{};
  /// A row for each unknown, and a column for each vector that A nearly takes to zero.
  Table near_null_space{};
  /// The most bytes for a factorisation or a preconditioner; 0 takes the memory that is free.
  std::size_t memory_limit = 0;
  int threads = 0;            ///< As in `Options`.
  bool reproducible = false;  ///< As in `Options`.
  bool borrow = false;        ///< As in `Options`.
  std::string model{};        ///< As in `Options`.
  /// Called after each iteration with its relative residual. It may throw to end the solve.
  std::function<void(std::int64_t iteration, double residual)> progress{};
};

std::vector<std::string> solver_methods();

/// What a solver found in the matrix, what it tried, and where the time went. Print it with `<<`.
struct SolverReport {
  struct Candidate {
    std::string method{};
    std::optional<Cost> predicted{};  ///< `apply` is one solve.
    std::string declined{};           ///< Why it does not suit this matrix.
  };

  /// One set-up of a method, and the solves on it.
  struct Attempt {
    std::string method{};
    std::string details{};  ///< The Krylov method, and the levels or the size of the factors.
    std::string outcome{};
    double setup_seconds = 0;
    double solve_seconds = 0;
    std::int64_t solves = 0;
    std::int64_t refreshes = 0;  ///< For new values. The set-up's time includes them.
    std::int64_t iterations = 0;
    std::vector<double> residuals{};  ///< Relative, after each iteration of its last solve.
  };

  std::string method{};  ///< The one in use.
  std::string reason{};
  std::vector<std::string> findings{};  ///< Such as "symmetric".
  std::vector<Candidate> candidates{};  ///< By expected cost.
  std::vector<Attempt> attempts{};      ///< The latest ones, in order.
  double analysis_seconds = 0;          ///< Checks, features, the choice and any reordering.
  double setup_seconds = 0;
  double solve_seconds = 0;
  std::int64_t solves = 0;
  std::size_t bytes = 0;  ///< Memory that the solver keeps.
};

std::ostream& operator<<(std::ostream& out, const SolverReport& report);

/// No method reached the tolerance. The caller's x holds the best iterate.
class NotConverged : public Error {
 public:
  explicit NotConverged(SolveResult result)
      : Error(ErrorCode::not_converged, result.message), result_(std::make_shared<SolveResult>(std::move(result))) {}

  [[nodiscard]] const SolveResult& result() const noexcept { return *result_; }

 private:
  std::shared_ptr<const SolveResult> result_;  // Shared, so that copying the error cannot throw.
};

namespace solvers {
template <Scalar V>
class Driver;
}  // namespace solvers

/// Solves with one square matrix, and keeps the set-up for more right-hand sides and for new values.
/// One thread at a time may use it.
template <Scalar T>
class Solver {
 public:
  explicit Solver(const CsrView<T, std::int32_t>& a, const SolverOptions& options = {});
  explicit Solver(const CsrView<T, std::int64_t>& a, const SolverOptions& options = {});
  Solver(Solver&& other) noexcept;
  Solver& operator=(Solver&& other) noexcept;
  ~Solver();

  /// `x` holds the first guess and gets the solution. Throws `NotConverged` if there is none.
  SolveResult solve(std::span<const T> b, std::span<T> x);

  /// New values for the same pattern, in the order of the first matrix. If they are refused, the old ones stay.
  void update_values(std::span<const T> values);

  /// The same from a whole matrix, which must store the same entries, in any order.
  template <Index I>
  void update_values(const CsrView<T, I>& a);

  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] const SolverReport& report() const;

 private:
  std::unique_ptr<solvers::Driver<std::conditional_t<ComplexScalar<T>, std::complex<double>, double>>> driver_;
};

/// Solves A x = b once, as a `Solver` does.
template <Scalar T, Index I>
SolveResult solve(const CsrView<T, I>& a, std::type_identity_t<std::span<const T>> b,
                  std::type_identity_t<std::span<T>> x, const SolverOptions& options = {});

}  // namespace sparsewise
