// Fits the training to the memory limit.
#pragma once

#include <cstdint>
#include <span>

#include "svm/problem.hpp"

namespace sparsewise::learn::svm {

struct Budget {
  int groups = 1;
  Team team;
  int search_groups = 1;
  Team search_team;
};

/// More samples of a class than this would hardly sharpen a choice.
constexpr std::int64_t most_held_out = 400;

/// The rows of each class that the search holds out, and those that it trains on.
Selection held_out(const Selection& all);
Selection not_held_out(const Selection& all);

/// The most pairs of parameters that the search tries.
constexpr int most_grid_points = 30;

/// Refuses a problem that cannot fit. The groups never depend on the number of threads.
Budget plan_budget(const Selection& all, std::span<const System> systems, std::int64_t features, int value_bytes,
                   const Settings& settings);

}  // namespace sparsewise::learn::svm
