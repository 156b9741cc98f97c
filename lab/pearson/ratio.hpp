// Feature ranking for a target of several classes.
//
// The correlation ratio is the root of the share of a column's variance that lies between the classes' means. It ranks
// as the F statistic of an analysis of variance does, and for two classes it is the absolute value of Pearson's r.
// Labels count from 0. A negative one is missing, as is NaN in a column.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "pearson/pearson.hpp"

namespace sparsewise::learn {

/// One for each column: NaN where it is constant, holds an infinity, or has values in only one class.
template <Scalar T>
std::vector<Correlation> correlation_ratio(const DenseView<T>& x, std::span<const int> labels, int threads = 0);

/// The same for a sparse table, as `pearson` takes it.
template <Scalar T, Index I>
std::vector<Correlation> correlation_ratio(const CsrView<T, I>& columns, std::span<const int> labels, int threads = 0);

/// For a table that arrives a batch of rows at a time. It keeps a few numbers for each class and column.
class RatioStream {
 public:
  explicit RatioStream(std::int64_t columns) : columns_(columns) {}

  void add(const DenseView<double>& x, std::span<const int> labels);

  [[nodiscard]] std::vector<Correlation> correlations() const;

 private:
  std::int64_t columns_;
  std::vector<std::vector<Moments>> classes_;
};

}  // namespace sparsewise::learn
