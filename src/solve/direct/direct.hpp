// The sparse direct solver, as the core sees it. Its code is in the target sparsewise::direct.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <tuple>

#include "solve/preconditioner.hpp"

namespace sparsewise::solvers::direct {

/// From the fastest to the surest. All of them scale, and pivot by a threshold.
enum class Way {
  reduced,  ///< Factors in `float`, which take several steps of refinement and fail on ill-conditioned matrices.
  full,     ///< Factors in `double`, with a loose threshold. One step of refinement is usually enough.
  robust,   ///< LU in `double`, with a tight threshold, after a weighted matching.
};

struct Request {
  /// If empty, `reduced` where the arithmetic that it saves outweighs its further steps, and otherwise `full`.
  std::optional<Way> way{};
  /// Right-hand sides for each factorisation.
  std::int64_t expected_solves = 1;
  /// If the analysis finds more, it throws `TooMuchWork`.
  double most_flops = std::numeric_limits<double>::infinity();
};

/// The size of a factorisation.
struct Work {
  double entries = 0;  ///< Of L, and of U unless the matrix is symmetric.
  double flops = 0;    ///< Real ones.
};

class TooMuchWork : public NotApplicable {
 public:
  explicit TooMuchWork(const Work& work);
  [[nodiscard]] const Work& work() const noexcept { return work_; }

 private:
  Work work_;
};

/// `apply` is one forward and one backward substitution. It may run in place, and on several threads at once.
/// If `update_values` or `strengthen` throws, `apply` does too, until one of them has succeeded.
template <Scalar T>
class Factorisation : public PreconditionerPlan<T> {
 public:
  [[nodiscard]] virtual Way way() const = 0;
  /// Factorises `a`, which has the planned pattern, in the next way. From `reduced` to `full` the analysis is kept.
  /// Returns false if no way is left.
  virtual bool strengthen(const Matrix<T>& a) = 0;
  /// Pivots whose whole column is as small as rounding could leave it. `apply` still solves a singular system that is
  /// consistent. In the reduced way, rounding hides most of them.
  [[nodiscard]] virtual std::int64_t null_pivots() const = 0;
  /// By the analysis, without what delayed pivots add.
  [[nodiscard]] virtual Work work() const = 0;
};

/// Whether the program links sparsewise::direct.
bool is_linked();

/// Throws NotApplicable, naming the target, unless `is_linked()`. Throws `too_large`, before any arithmetic, if the
/// factors would pass `setup.memory_limit`, or without one the memory that is free.
template <Scalar T>
std::unique_ptr<Factorisation<T>> factorise(const Matrix<T>& a, const Setup& setup, const Request& request = {});

/// What a breadth-first sweep over part of the graph suggests.
struct Estimate {
  double separator = 0;  ///< The unknowns that would cut the graph in two.
  double exponent = 0;   ///< A piece of n unknowns has about n to this power on its boundary: 1/2 in 2-D, 2/3 in 3-D.
  Work work{};           ///< For a symmetric matrix; LU takes twice as much. Too high for thin bars and near trees.
};

/// It costs about as much as a few products, and less on large matrices. It is part of the core.
Estimate estimate(const Pattern& a);

/// What sparsewise::direct gives the core.
template <Scalar T>
using Maker = std::unique_ptr<Factorisation<T>> (*)(const Matrix<T>& a, const Setup& setup, const Request& request);
using Makers = std::tuple<Maker<float>, Maker<double>, Maker<std::complex<float>>, Maker<std::complex<double>>>;

}  // namespace sparsewise::solvers::direct
