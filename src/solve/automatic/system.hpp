// The matrix of a Solver, with what is known of it and what the user said about it.
#pragma once

#include <limits>
#include <sparsewise/solver.hpp>
#include <string>
#include <variant>
#include <vector>

#include "base/value_types.hpp"
#include "matrix/shared.hpp"
#include "solve/properties.hpp"

/// The types V in which a Solver works.
#define SW_SOLVER_TYPES(apply, argument) apply(argument, double) apply(argument, std::complex<double>)

namespace sparsewise::solvers {

/// Values are held in double precision whatever the caller's type: the Krylov methods need that precision, and the
/// preconditioners use less where they can.
class System {
 public:
  /// Refuses a matrix that is not square or not finite, and options that make no sense.
  template <Scalar T>
  System(const ViewOf<T>& a, const SolverOptions& options);
  System(const System&) = delete;
  System& operator=(const System&) = delete;

  /// Takes a copy of values in the caller's order, or refuses them and changes nothing.
  template <Scalar T>
  void update_values(std::span<const T> values);

  template <Scalar V>
  [[nodiscard]] const SharedMatrix<V>& matrix() const {
    return std::get<SharedMatrix<V>>(matrix_);
  }
  [[nodiscard]] const Pattern& pattern() const { return pattern_->pattern(); }
  [[nodiscard]] bool is_complex() const { return matrix_.index() == 1; }
  [[nodiscard]] const Properties& properties() const { return properties_; }
  /// Its tables last as long as the system.
  [[nodiscard]] const SolverOptions& options() const { return options_; }
  [[nodiscard]] int threads() const { return threads_; }
  /// Of the caller's type.
  [[nodiscard]] double epsilon() const { return epsilon_; }
  /// Whether conjugate gradients are worth trying.
  [[nodiscard]] bool looks_definite() const {
    return properties_.symmetric_where_free && !properties_.complex_symmetric && properties_.sign != 0;
  }
  /// Such as "symmetric".
  [[nodiscard]] std::vector<std::string> findings() const;

 private:
  template <Scalar T>
  void take(const SharedMatrix<T>& a, bool borrow);
  void keep_tables();

  SolverOptions options_;
  int threads_;
  double epsilon_;
  std::shared_ptr<const SharedPattern> pattern_;
  std::variant<SharedMatrix<double>, SharedMatrix<std::complex<double>>> matrix_;
  Properties properties_;
  std::vector<double> coordinates_;
  std::vector<double> near_null_space_;
};

/// Whether the same methods suit both, so that a set-up for one can serve the other.
bool is_same_kind(const Properties& first, const Properties& second);

}  // namespace sparsewise::solvers
