// Telling a singular system that has no solution from one that is only hard.
#pragma once

#include <span>
#include <vector>

#include "solve/automatic/system.hpp"

namespace sparsewise::solvers {

/// The parts of a matrix that nothing holds in place: empty rows and, if it is symmetric, connected components whose
/// rows all add up to zero. A x adds up to zero over each, whatever x is.
template <Scalar V>
class FloatingParts {
 public:
  explicit FloatingParts(const System& system);

  struct Removed {
    double norm = 0;
    std::int64_t row = 0;  ///< The first of the part that had the most.
  };

  /// Subtracts from b its mean over each part, which no x can give.
  Removed remove_means(std::span<V> b) const;

 private:
  std::vector<Column> part_of_;  // Its first row, or -1 if it is held.
};

/// Whether one look at b shows that it may have such a mean, above `tolerance` in the 2-norm.
template <Scalar V>
bool may_be_inconsistent(const System& system, std::span<const V> b, double tolerance);

/// Whether A takes y to at most `rounding` times |A| |y|, which shows that it is singular to that precision.
template <Scalar V>
bool is_null_vector(const System& system, std::span<const V> y, double rounding);

/// The same for a definite matrix, by yᴴA y. It also holds when y is only close to a null vector.
template <Scalar V>
bool has_no_energy(const System& system, std::span<const V> y);

}  // namespace sparsewise::solvers
