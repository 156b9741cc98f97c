// The moments of a dense table's columns, on one thread.
#pragma once

#include <cstdint>
#include <span>
#include <sparsewise/array.hpp>
#include <vector>

#include "learn/dense_view.hpp"
#include "pearson/pearson_moments.hpp"

namespace sparsewise::learn {

template <class T>
class Tiles {
 public:
  /// Merges the pairs of each column and `y` into that column's `moments`.
  void add(const DenseView<T>& x, std::span<const double> y, Moments* moments);

 private:
  void add_tile(const DenseView<T>& x, const ShiftedTarget& target, Moments* moments);
  void sum_without_gaps(const DenseView<T>& x, const ShiftedTarget& target);

  Array<double> origins_;
  std::vector<ShiftedSums> sums_;
  bool many_gaps_ = false;  // Once one tile has, the next ones are taken to.
};

}  // namespace sparsewise::learn
