// The stages of training, in their order.
#pragma once

#include <vector>

#include "svm/iteration.hpp"
#include "svm/landmarks.hpp"
#include "svm/problem.hpp"

namespace sparsewise::learn::svm {

template <class T>
struct Solution {
  std::vector<T> weights;      ///< For each of a system's samples or landmarks, output after output.
  std::vector<double> biases;  ///< For each output.
  Convergence convergence;
};

/// For each system.
template <class T>
using Weights = std::vector<Solution<T>>;

/// Sets each system's parameters to the best of a grid around them.
template <class T>
void search(Problem<T>& problem, int groups, Team team);

/// The Monte Carlo answer.
template <class T>
Weights<T> solve_groups(const Problem<T>& problem, int groups, Team team);

/// The same on a GPU. lab/gpu defines it.
template <class T>
Weights<T> solve_groups_on_gpu(const Problem<T>& problem, int groups);

/// The same for groups that each take `Settings::group_share` of the samples.
template <class T>
Weights<T> solve_overlapping(const Problem<T>& problem, int groups, Team team);

/// Adds a group's share to a system's answer, from the solutions for its sides, which it overwrites.
template <class T>
void store_group(const System& system, const Selection& all, const Selection& group, Block<T> solved, T scale,
                 Solution<T>& solution);

/// The exact answer, in the memory of a few groups.
template <class T>
Weights<T> refine(const Problem<T>& problem, int groups, Team team);

/// The best weights for the landmarks.
template <class T>
Weights<T> solve_compact(const Problem<T>& problem, const Landmarks<T>& landmarks, Team team);

}  // namespace sparsewise::learn::svm
