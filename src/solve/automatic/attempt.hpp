#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "matrix/permuted.hpp"
#include "solve/automatic/strategy.hpp"
#include "solve/direct/direct.hpp"
#include "solve/krylov.hpp"
#include "solve/product.hpp"

namespace sparsewise::solvers {

/// One method, set up for a system: a numbering, the planned product, a preconditioner and a Krylov method.
/// Vectors come and go in the caller's numbering.
///
/// Its costs are in seconds. For a reproducible solver they are worked out from sizes, since decisions depend on them.
template <Scalar V>
class Attempt {
 public:
  /// A direct method throws `direct::TooMuchWork` after its analysis if the arithmetic would take over `most_seconds`.
  Attempt(const System& system, const Strategy& strategy, std::int64_t solves, double most_seconds = HUGE_VAL);

  /// `control` gives the tolerances and the monitor. `x` gets the last iterate, even one that is worse.
  KrylovOutcome solve(std::span<const V> b, std::span<V> x, KrylovControl control);

  /// Kernels are planned again where that pays for so many more solves.
  void expect(std::int64_t solves) { solves_ = solves; }

  /// Follows the system's new values in the product. The preconditioner is stale until `refresh`.
  void take_new_values();
  void refresh();
  /// Makes a direct method's factors more exact, or else takes a sturdier Krylov method. False if neither is left.
  bool strengthen();

  /// y is about A⁻¹ x.
  void precondition(std::span<const V> x, std::span<V> y);

  [[nodiscard]] bool is_stale() const { return is_stale_; }
  /// Null unless the method is direct.
  [[nodiscard]] const direct::Factorisation<V>* factorisation() const { return factorisation_; }
  /// The cost of a set-up, or of iterations, that took these seconds by the clock.
  [[nodiscard]] double setup_cost(double seconds) const;
  [[nodiscard]] double iteration_cost(std::int64_t iterations, double seconds) const;
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::string details() const;
  [[nodiscard]] std::string kernels() const {
    return "product " + product_->report().kernel + preconditioner_->kernels();
  }

 private:
  [[nodiscard]] SharedMatrix<V> matrix() const;
  [[nodiscard]] Options product_options(std::int64_t calls) const;
  template <class Body>
  void in_own_numbering(std::span<const V> b, std::span<V> x, const Body& body);

  const System& system_;
  std::int64_t solves_;
  std::optional<PermutedMatrix<V>> permuted_;
  Array<V> permuted_b_;
  Array<V> permuted_x_;
  std::unique_ptr<PreconditionerPlan<V>> preconditioner_;
  direct::Factorisation<V>* factorisation_ = nullptr;
  std::optional<Product<V>> product_;
  Krylov<V> krylov_;
  std::string_view krylov_method_;
  bool is_stale_ = false;
};

/// Roughly what a factorisation's arithmetic takes on so many threads.
double factorisation_seconds(const direct::Work& work, int threads);

}  // namespace sparsewise::solvers
