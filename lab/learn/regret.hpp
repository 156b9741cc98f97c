// What a wrong choice costs, for the learners that train on cost and not on labels.
#pragma once

#include <algorithm>
#include <cmath>

namespace sparsewise::learn {

/// A larger slowdown counts as this one. It is a disaster either way, and must not drown out the other samples.
constexpr double worst_counted_slowdown = 1000;

/// A choice that cannot be taken counts as this much slower than the one that takes its place.
constexpr double slowdown_of_declining = 1.5;

/// `size` is the sample's best time over the mean of all samples' best times. The mean regret of some choices is then
/// the logarithm of their geometric mean slowdown, plus the share by which their total time exceeds the least.
inline double regret(double slowdown, double size) {
  const double counted = std::min(slowdown, worst_counted_slowdown);
  return std::log(counted) + size * (counted - 1);
}

}  // namespace sparsewise::learn
