#include "ops/spgemm/cancellation.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <complex>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/tasks.hpp"
#include "base/value_types.hpp"
#include "base/zero_array.hpp"

namespace sparsewise::spgemm {
namespace {

// A task reads about this many entries, which takes some tens of microseconds.
constexpr std::int64_t task_entries = 1 << 15;

// Calls `body(rows, worker)` for runs of rows with about equal numbers of entries.
template <class Body>
void for_each_run(const Pattern& a, int threads, const Body& body) {
  const int tasks = threads_for(a.nnz() + a.rows, task_entries, std::numeric_limits<int>::max());
  for_each_task(tasks, threads, [&](std::int64_t task, int worker) {
    body(balanced_rows(a, static_cast<int>(task), tasks, 1), worker);
  });
}

// Within a factor of √2 of the modulus, and never less.
template <Scalar T>
RealOf<T> size_of(T value) {
  return ComplexScalar<T> ? std::abs(std::real(value)) + std::abs(std::imag(value)) : std::abs(std::real(value));
}

// Whether all values are so far above zero that no product of two underflows.
template <Scalar T>
bool are_positive(const T* values, std::int64_t count, int threads) {
  if constexpr (ComplexScalar<T>) {
    return false;
  } else {
    const T least = std::sqrt(std::numeric_limits<T>::min());
    std::atomic<bool> positive = true;
    for_each_task(ceil_div(count, task_entries), threads, [&](std::int64_t task, int /*worker*/) {
      const T* first = values + task * task_entries;
      const T* last = values + std::min(count, (task + 1) * task_entries);
      if (positive && !std::all_of(first, last, [least](T value) { return value >= least; })) positive = false;
    });
    return positive;
  }
}

template <Scalar T>
Array<RealOf<T>> largest_in_rows(const Matrix<T>& b, int threads) {
  Array<RealOf<T>> largest(b.rows);
  for_each_run(b, threads, [&](Range rows, int /*worker*/) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      RealOf<T> most = 0;
      const Range entries = b.entries(row);
      for (std::int64_t k = entries.begin; k < entries.end; ++k) most = std::max(most, size_of(b.values[k]));
      largest[row] = most;
    }
  });
  return largest;
}

// The most by which two ways of summing an entry of this row can differ: the bound for inner products, twice.
template <Scalar T>
RealOf<T> rounding_in_row(const ListedRows<T>& a, std::int64_t row, const Array<RealOf<T>>& largest_in_b) {
  using Limits = std::numeric_limits<RealOf<T>>;
  const Range entries{a.row_ptr[row], a.row_ptr[row + 1]};
  RealOf<T> terms = 0;
  for (std::int64_t k = entries.begin; k < entries.end; ++k) terms += size_of(a.values[k]) * largest_in_b[a.col_idx[k]];
  return static_cast<RealOf<T>>(entries.size() + 2) * (2 * Limits::epsilon() * terms + Limits::min());
}

// Returns whether the row now has a zero. It leaves `sums` as it found it.
template <Scalar T>
bool sum_again(const ListedRows<T>& a, const Matrix<T>& b, std::int64_t row, T* sums, Result<T>& c) {
  for (std::int64_t entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry) {
    const T factor = a.values[entry];
    const Range terms = b.entries(a.col_idx[entry]);
    for (std::int64_t k = terms.begin; k < terms.end; ++k) sums[b.col_idx[k]] += factor * b.values[k];
  }
  bool has_zero = false;
  const Range entries = c.pattern().entries(row);
  for (std::int64_t k = entries.begin; k < entries.end; ++k) {
    c.values[k] = std::exchange(sums[c.col_idx[k]], T{});
    has_zero |= c.values[k] == T{};
  }
  return has_zero;
}

// Returns whether any entry is zero afterwards.
template <Scalar T>
bool settle_doubtful_rows(const ListedRows<T>& a, const Matrix<T>& b, Result<T>& c, int threads) {
  const Array<RealOf<T>> largest_in_b = largest_in_rows(b, threads);
  const Pattern pattern = c.pattern();
  std::vector<std::optional<ZeroArray<T>>> sums(threads);
  std::atomic<bool> has_zero = false;
  for_each_run(pattern, threads, [&](Range rows, int worker) {
    bool found = false;
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const RealOf<T> rounding = rounding_in_row(a, row, largest_in_b);
      const auto values = std::span(c.values).subspan(pattern.row_ptr[row], pattern.length(row));
      if (std::ranges::all_of(values, [rounding](T value) { return size_of(value) > rounding; })) continue;
      if (!sums[worker]) sums[worker].emplace(c.cols, threads);
      found |= sum_again(a, b, row, sums[worker]->data(), c);
    }
    if (found) has_zero = true;
  });
  return has_zero;
}

template <Scalar T, Index I>
void remove_zeros(Array<I>& row_ptr, Array<Column>& col_idx, Array<T>& values) {
  I kept = 0;
  I entry = 0;
  for (I& end : std::span(row_ptr).subspan(1)) {
    for (const I last = end; entry < last; ++entry) {
      const T value = values[entry];
      col_idx[kept] = col_idx[entry];
      values[kept] = value;
      kept += static_cast<I>(value != T{});
    }
    end = kept;
  }
  col_idx.resize(kept);
  values.resize(kept);
  if (kept >= entry / 2) return;
  col_idx.shrink_to_fit();
  values.shrink_to_fit();
}

}  // namespace

template <Scalar T>
void drop_cancelled(const ListedRows<T>& a, const Matrix<T>& b, Result<T>& c, int threads) {
  if (are_positive(a.values, a.row_ptr[c.rows], threads) && are_positive(b.values, b.nnz(), threads)) return;
  if (!settle_doubtful_rows(a, b, c, threads)) return;
  if (c.is_wide()) {
    remove_zeros(c.wide_row_ptr, c.col_idx, c.values);
  } else {
    remove_zeros(c.row_ptr, c.col_idx, c.values);
  }
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, drop_cancelled);

}  // namespace sparsewise::spgemm
