// Selection for minimum redundancy and maximum relevance.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "pearson/pearson.hpp"

namespace sparsewise::learn {

/// Pearson's r of every column with the given one.
using CorrelateWith = std::function<std::vector<Correlation>(std::size_t column)>;

struct Selected {
  std::size_t column;
  double redundancy;  ///< Its mean absolute r with the columns chosen before it.
};

/// Takes up to `count` columns, each time the one whose absolute relevance exceeds its redundancy most. A near copy of
/// a chosen column comes after all others, and one whose relevance is NaN never. It calls `correlate` once for each
/// choice but the last, and keeps a few numbers for each column.
std::vector<Selected> select_mrmr(std::span<const double> relevance, std::size_t count, const CorrelateWith& correlate);

}  // namespace sparsewise::learn
