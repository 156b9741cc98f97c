// The points that a compact model keeps in place of the samples.
#pragma once

#include <cstdint>
#include <vector>

#include "svm/problem.hpp"

namespace sparsewise::learn::svm {

/// Where each class's landmarks lie among `count` in all. Classes get equal shares, but no more than they have samples.
Selection share_landmarks(const Selection& all, std::int64_t count);

template <class T>
struct Landmarks {
  Selection all;
  std::int64_t features = 0;
  Array<T> cells{};
  std::vector<std::int64_t> members{};  ///< How many samples each stands for.

  [[nodiscard]] Input<T> points() const { return {cells.data(), all.back().end, features}; }
};

/// Starts from each class's first samples, and moves them by a few steps of k-means within the class.
template <class T>
Landmarks<T> find_landmarks(const Problem<T>& problem, int threads);

}  // namespace sparsewise::learn::svm
