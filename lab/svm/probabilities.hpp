// Turning margins into probabilities.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "svm/problem.hpp"

namespace sparsewise::learn::svm {

/// Trains a model with the same machines on these rows of the caller's, which lie by class as `all` says.
template <class T>
using Retrain = std::function<SvmModel<T>(std::span<const std::int64_t> order, const Selection& all)>;

/// Fits a logistic curve for each of the model's machines, to the margins of samples that `retrain` has not seen.
template <class T>
void fit_probabilities(const DenseView<T>& x, std::span<const std::int64_t> order, const Selection& all,
                       const Settings& settings, const Retrain<T>& retrain, SvmModel<T>& model);

}  // namespace sparsewise::learn::svm
