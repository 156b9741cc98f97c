// Whether a target of numbers stands for classes.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <vector>

namespace sparsewise::learn {

/// A target with more values than this, most of them on one row, holds names or measurements.
constexpr std::int64_t few_classes = 20;

inline bool are_too_many_classes(std::int64_t classes, std::int64_t rows) {
  return classes > few_classes && 2 * classes > rows;
}

/// Numbers a target's values as they appear. Ranking a count as classes loses little, while ranking classes as numbers
/// gives nonsense, so a doubt is settled for classes.
class ClassCodes {
 public:
  /// The value's label; -1 for NaN.
  int add(double value) {
    if (std::isnan(value)) return -1;
    ++rows_;
    whole_ = whole_ && value == std::floor(value);
    return labels_.try_emplace(value, static_cast<int>(labels_.size())).first->second;
  }

  /// False once no further values could make them codes.
  [[nodiscard]] bool may_be_codes() const {
    return whole_ && (classes() <= few_classes || (labels_.begin()->first >= 0 && largest() <= largest_code));
  }

  /// Whole numbers that repeat: a few of any size, or many that nearly fill the range from 0. Two values are left to
  /// Pearson's r, which ranks alike and has a sign.
  [[nodiscard]] bool are_codes() const {
    if (classes() < 3 || !may_be_codes()) return false;
    if (classes() <= few_classes) return rows_ >= 2 * classes();
    return rows_ >= least_rows_each * classes() && static_cast<double>(classes()) >= least_fill * largest();
  }

  [[nodiscard]] std::int64_t classes() const { return std::ssize(labels_); }

  /// In rising order.
  [[nodiscard]] std::vector<double> values() const {
    std::vector<double> all;
    all.reserve(labels_.size());
    for (const auto& [value, label] : labels_) all.push_back(value);
    return all;
  }

 private:
  static constexpr double largest_code = 1000;  // As in ImageNet.
  static constexpr std::int64_t least_rows_each = 4;
  static constexpr double least_fill = 0.9;  // A fold of a cross-validation may lack some classes.

  [[nodiscard]] double largest() const { return labels_.rbegin()->first; }

  std::map<double, int> labels_;
  std::int64_t rows_ = 0;
  bool whole_ = true;
};

}  // namespace sparsewise::learn
