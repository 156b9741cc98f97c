// The way through a sparse table, whose columns are the rows of a CSR matrix.
#pragma once

#include <algorithm>
#include <span>
#include <sparsewise/error.hpp>
#include <vector>

#include "base/tasks.hpp"
#include "matrix/check.hpp"
#include "pearson/pearson.hpp"

namespace sparsewise::learn {

template <class T, class I>
struct SparseColumn {
  std::span<const I> rows;
  std::span<const T> values;
};

/// Checks the table, and gives `measure(column)` for each column. Each thread has its own copy of `measure`.
template <class T, class I, class Measure>
std::vector<Correlation> measure_columns(const CsrView<T, I>& columns, std::size_t targets, int threads,
                                         const Measure& measure) {
  constexpr std::int64_t entries_per_thread = 32768;
  const int parts = threads_for(std::ssize(columns.values), entries_per_thread, threads_or_default(threads));
  if (!check_entries(checked_shape(columns), parts)) {
    throw Error(ErrorCode::invalid_matrix, "the entries of each column must be sorted, without duplicates");
  }
  check_length("the target", targets, columns.cols, "one for each row");
  std::vector<Correlation> result(columns.rows);
  parallel_for(parts, [&](int part) {
    Measure own = measure;
    // Runs of columns are dealt out in turn, since their lengths often follow their order.
    constexpr std::int64_t run = 16;
    for (std::int64_t first = part * run; first < columns.rows; first += parts * run) {
      for (std::int64_t col = first; col < std::min(first + run, columns.rows); ++col) {
        const I begin = columns.row_ptr[col];
        const I size = columns.row_ptr[col + 1] - begin;
        result[col] =
            own(SparseColumn<T, I>{columns.col_idx.subspan(begin, size), columns.values.subspan(begin, size)});
      }
    }
  });
  return result;
}

}  // namespace sparsewise::learn
