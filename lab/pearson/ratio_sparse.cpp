// Only stored entries are read, and only the classes that they belong to are visited: in every other class a column's
// mean is zero. Values are scaled to their largest and centred before anything is squared.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/value_types.hpp"
#include "pearson/ratio.hpp"
#include "pearson/sparse_columns.hpp"

namespace sparsewise::learn {
namespace {

class SparseRatio {
 public:
  explicit SparseRatio(std::span<const int> labels) : labels_(labels) {
    for (const int label : labels) {
      if (label < 0) continue;
      if (label >= std::ssize(classes_)) classes_.resize(label + std::size_t{1});
      present_ += classes_[label].rows++ == 0;
      ++labelled_;
    }
  }

  template <class T, class I>
  Correlation operator()(const SparseColumn<T, I>& column) {
    entries_.clear();
    for (std::size_t k = 0; k < column.rows.size(); ++k) {
      if (const int label = labels_[column.rows[k]]; label >= 0) entries_.push_back({label, column.values[k]});
    }
    const Correlation found = ratio();
    for (const int label : touched_) classes_[label] = {classes_[label].rows};
    touched_.clear();
    return found;
  }

 private:
  struct Entry {
    int label;
    double value;
  };

  struct Class {
    std::int64_t rows = 0;
    // Of the current column.
    std::int64_t stored = 0;
    std::int64_t missing = 0;
    double sum = 0;
  };

  // Counts the entries by class and drops the missing ones. Returns how many classes still have a value.
  int count_entries() {
    int left = present_;
    for (const auto& [label, value] : entries_) {
      Class& own = classes_[label];
      if (own.stored++ == 0) touched_.push_back(label);
      if (std::isnan(value) && ++own.missing == own.rows) --left;
    }
    std::erase_if(entries_, [](const Entry& entry) { return std::isnan(entry.value); });
    return left;
  }

  Correlation ratio() {
    const std::int64_t zeros = labelled_ - std::ssize(entries_);
    const int classes = count_entries();
    const std::int64_t pairs = zeros + std::ssize(entries_);
    double least = zeros > 0 ? 0 : HUGE_VAL;
    double most = -least;
    for (const Entry& entry : entries_) {
      least = std::min(least, entry.value);
      most = std::max(most, entry.value);
    }
    const double largest = std::max(-least, most);
    if (classes < 2 || least >= most || std::isinf(largest)) return {std::numeric_limits<double>::quiet_NaN(), pairs};
    // A power of two scales without rounding.
    const double scale = std::ldexp(1.0, -std::max(std::ilogb(largest), std::numeric_limits<double>::min_exponent));
    double mean = 0;
    for (Entry& entry : entries_) mean += entry.value *= scale;
    return {centred_ratio(mean / static_cast<double>(pairs), zeros, pairs), pairs};
  }

  double centred_ratio(double origin, std::int64_t zeros, std::int64_t pairs) {
    double mean = -origin * static_cast<double>(zeros);  // What rounding has left of it.
    double squares = -origin * mean;
    for (const auto& [label, value] : entries_) {
      classes_[label].sum += value - origin;
      mean += value - origin;
      squares += (value - origin) * (value - origin);
    }
    mean /= static_cast<double>(pairs);
    double between = 0;
    std::int64_t untouched = pairs;
    for (const int label : touched_) {
      const Class& own = classes_[label];
      const std::int64_t count = own.rows - own.missing;
      if (count == 0) continue;
      const double step = (own.sum - origin * (own.rows - own.stored)) / count - mean;
      between += count * step * step;
      untouched -= count;
    }
    between += untouched * (origin + mean) * (origin + mean);
    return std::min(std::sqrt(between / (squares - pairs * mean * mean)), 1.0);
  }

  std::span<const int> labels_;
  std::vector<Class> classes_;
  int present_ = 0;
  std::int64_t labelled_ = 0;
  std::vector<Entry> entries_;
  std::vector<int> touched_;
};

}  // namespace

template <Scalar T, Index I>
std::vector<Correlation> correlation_ratio(const CsrView<T, I>& columns, std::span<const int> labels, int threads) {
  return measure_columns(columns, labels.size(), threads, SparseRatio(labels));
}

SW_INSTANTIATE_CSR_FUNCTION(SW_REAL_TYPES, correlation_ratio);

}  // namespace sparsewise::learn
