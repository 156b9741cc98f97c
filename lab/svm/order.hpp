// The order of the samples within each class. Groups, held-out rows and the first landmarks are all runs of it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "svm/problem.hpp"

namespace sparsewise::learn::svm {

/// The caller's row for each of the model's: by class, and shuffled within it.
std::vector<std::int64_t> shuffled_order(std::span<const int> labels, const Selection& all, std::uint64_t seed);

/// Reorders each class so that every run of it is spread evenly over the class: a low-discrepancy sample.
template <class T>
void spread_evenly(const DenseView<T>& x, const Selection& all, std::uint64_t seed, int threads,
                   std::vector<std::int64_t>& order);

}  // namespace sparsewise::learn::svm
