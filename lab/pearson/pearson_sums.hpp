// The loops over memory behind a dense correlation.
#pragma once

#include "learn/dense_view.hpp"
#include "pearson/pearson_moments.hpp"

namespace sparsewise::learn {

/// The most columns of one call, whose running sums stay in the second-level cache.
constexpr std::int64_t most_summed_columns = 2048;

/// Sets `sums[j]` for each column, less `origins[j]`, against `y`. With `skip_missing` it leaves out pairs with a
/// NaN. Without, it does half the work, lets NaN through, and sets only `x`, `xx` and `xy`.
template <class T>
void sum_columns(const DenseView<T>& x, const double* origins, const double* y, bool skip_missing, ShiftedSums* sums);

}  // namespace sparsewise::learn
