// A trained least-squares support vector machine. Using one needs no BLAS; svm/ls_svm.hpp trains it.
#pragma once

#include <cstdint>
#include <span>
#include <sparsewise/csr.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/threads.hpp"

namespace sparsewise::learn {

enum class KernelType : std::int32_t {
  gaussian,    ///< exp(-gamma |x - y|^2)
  linear,      ///< x . y
  polynomial,  ///< (gamma x . y + 1)^degree
};

/// In the order of `KernelType`.
std::vector<std::string> kernel_type_names();
KernelType kernel_type_named(std::string_view name);

template <Scalar T>
struct SvmModel {
  static constexpr std::int32_t rest = -1;

  /// Tells class `first`, for which its margin is positive, from class `second` or from all the `rest`.
  struct Machine {
    std::int32_t first = 0;
    std::int32_t second = rest;
    double gamma = 0;
    double regularization = 0;
    std::vector<T> weights{};  ///< For the samples of `first` and then `second`, or for all of them.
    double bias = 0;
    /// With probabilities, the log odds of `first` are slope * margin + intercept.
    double slope = 0;
    double intercept = 0;
  };

  KernelType kernel = KernelType::gaussian;
  std::int32_t degree = 3;
  std::vector<T> centre;                   ///< Taken off every sample; one for each feature.
  Array<T> samples;                        ///< Or landmarks. Centred, row after row, class after class.
  std::vector<std::int64_t> class_starts;  ///< Offsets into the rows of `samples`.
  std::vector<Machine> machines;
  bool has_probabilities = false;

  [[nodiscard]] std::int64_t features() const { return std::ssize(centre); }
  [[nodiscard]] int classes() const { return static_cast<int>(class_starts.size()) - 1; }
  [[nodiscard]] Range rows_of(int label) const { return {class_starts[label], class_starts[label + 1]}; }

  /// Each machine's margin for one sample. `svm::margins` is far faster for many.
  [[nodiscard]] std::vector<double> margins(std::span<const double> sample) const;

  /// A score for each class: its margin against the rest, or its votes plus less than half for the size of its
  /// margins. With probabilities, it is their logarithm instead. A class that had no samples gets minus infinity.
  [[nodiscard]] std::vector<double> scores(std::span<const double> margins) const;

  /// The class with the highest score.
  [[nodiscard]] int choose(std::span<const double> margins) const;
  [[nodiscard]] int predict(std::span<const double> sample) const { return choose(margins(sample)); }

  /// Appends the model to `bytes`, in the earliest format version that holds it.
  void write(std::string& bytes) const;
  /// Takes a model off the front of `bytes`, and refuses one that is damaged.
  static SvmModel read(std::string_view& bytes);
};

}  // namespace sparsewise::learn
