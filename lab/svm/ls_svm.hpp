// The Monte Carlo least-squares SVM (Atanassov, Karaivanova, Ivanovska and Durchova, 2021).
//
// A machine's weights solve (K + regularization I) w = y for labels of plus and minus one. With m random groups, each
// group solves its own system and its weights are divided by m: m times fewer kernel values, and m^2 times less work
// in the solves. A compact model has weights only for some landmarks, fitted to all samples (Rudi, Carratino and
// Rosasco, 2017). Link the target `sparsewise_svm`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <sparsewise/options.hpp>
#include <string_view>
#include <vector>

#include "learn/dense_view.hpp"
#include "plan/predictors/svm_model.hpp"

namespace sparsewise::learn::svm {

constexpr int most_classes = 1000;

/// Called now and then on the caller's thread, with `done` from 0 to 1. It may throw to stop the work.
using Progress = std::function<void(std::string_view stage, double done)>;

struct Settings {
  KernelType kernel = KernelType::gaussian;
  int degree = 3;
  /// Left empty, each is searched for if `search` is set. Otherwise gamma suits the data's scale, and the
  /// regularization is 0.1.
  std::optional<double> gamma{};
  std::optional<double> regularization{};
  /// Tries an exponential grid for each pair of classes, with a Monte Carlo model, on a fifth of the samples held out.
  bool search = false;
  bool one_vs_all = false;
  /// Gives each machine a constant term, which is not regularised.
  bool bias = false;
  /// Also fits probabilities, by training again without some samples.
  bool probability = false;
  /// If positive, the model keeps this many points in place of the samples.
  std::int64_t landmarks = 0;
  /// 1 is the exact method; 0 takes the fewest that fit in `memory_limit`.
  int groups = 0;
  /// If given, each group draws this share of the samples on its own, so that groups may overlap.
  std::optional<double> group_share{};
  /// Spreads each group evenly over each class, where chance would leave clumps and holes.
  bool low_discrepancy = false;
  /// Goes on from the Monte Carlo answer to the exact one, by conjugate gradients.
  bool refine = false;
  /// Bytes, for the caller's samples, the model and the workspace together; 0 is half of the machine's memory.
  std::size_t memory_limit = 0;
  /// How much each class's errors count; empty is 1 for all.
  std::vector<double> class_weights{};
  std::uint64_t seed = 0;
  int threads = 0;
  /// Where the final fit runs. The search and the refinement use the CPU.
  Device device = Device::cpu;
  Progress progress{};

  [[nodiscard]] double weight_of(int label) const { return class_weights.empty() ? 1 : class_weights[label]; }
  [[nodiscard]] bool searches() const {
    return search && (!regularization || (!gamma && kernel != KernelType::linear));
  }
};

struct Outcome {
  int groups = 1;
  std::int64_t landmarks = 0;  ///< 0 unless the model is compact.
  int search_groups = 0;       ///< 0 if nothing was searched for.
  int iterations = 0;          ///< Of the refinement or the compact fit, for the machine that took the most.
  bool converged = true;
  double search_seconds = 0;
  double fit_seconds = 0;
};

template <Scalar T>
struct Fit : Outcome {
  SvmModel<T> model;
};

/// Labels count from 0. A class without samples is never predicted.
template <Scalar T>
Fit<T> fit(const DenseView<T>& x, std::span<const int> labels, const Settings& settings = {});

/// Every machine's margin for each row of `x`, row after row, for `SvmModel::scores` and `choose`.
template <Scalar T>
std::vector<double> margins(const SvmModel<T>& model, const DenseView<T>& x, int threads = 0,
                            const Progress& progress = {});

}  // namespace sparsewise::learn::svm
