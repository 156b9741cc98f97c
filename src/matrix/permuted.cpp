#include "matrix/permuted.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/prefetch.hpp"
#include "base/tasks.hpp"
#include "base/value_types.hpp"
#include "matrix/ordering.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/permuted.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sparsewise::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Sorts the renumbered columns of a row of up to 256 by counting the smaller ones, which has no branch to mispredict.
void rank_columns(std::span<const Column> columns, const Column* inverse, Column* sorted, std::uint8_t* places) {
  const hn::CappedTag<Column, 16> tag;
  const std::size_t lanes = hn::Lanes(tag);
  HWY_ALIGN Column keys[256 + 16];
  HWY_ALIGN Column ranks[256];
  const std::size_t length = columns.size();
  for (std::size_t k = 0; k < length; ++k) keys[k] = inverse[columns[k]];
  hn::StoreU(hn::Zero(tag), tag, keys + length);
  for (std::size_t first = 0; first < length; first += lanes) {
    const auto own = hn::Load(tag, keys + first);
    auto rank = hn::Zero(tag);
    for (std::size_t k = 0; k < length; ++k) {
      rank = hn::Sub(rank, hn::ShiftRight<31>(hn::Sub(hn::Set(tag, keys[k]), own)));
    }
    hn::Store(rank, tag, ranks + first);
  }
  for (std::size_t k = 0; k < length; ++k) {
    sorted[ranks[k]] = keys[k];
    places[k] = static_cast<std::uint8_t>(ranks[k]);
  }
}

auto column_ranker() { return &rank_columns; }

}  // namespace
}  // namespace sparsewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise {
namespace {

HWY_EXPORT(column_ranker);

constexpr std::int64_t longest_short_row = 256;
constexpr std::int64_t rows_per_task = 8192;
// Rows are read at random, so their offsets and then their entries are fetched ahead.
constexpr std::int64_t rows_ahead = 8;

template <class Body>
void for_each_stretch(std::int64_t rows, int threads, const Body& body) {
  for_each_task(ceil_div(rows, rows_per_task), threads, [&](std::int64_t task, int /*worker*/) {
    body(Range{task * rows_per_task, std::min((task + 1) * rows_per_task, rows)});
  });
}

template <class T>
void gather(std::span<const Column> index, const T* from, T* to, int threads) {
  const int parts = threads_for(std::ssize(index), rows_per_task, threads);
  parallel_for(parts, [=](int part) {
    const Range rows = share(std::ssize(index), part, parts);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) to[row] = from[index[row]];
  });
}

template <class T>
void prefetch_row(const T* array, Range entries) {
  constexpr std::int64_t line = 64 / sizeof(T);
  prefetch(array + entries.begin);
  prefetch(array + std::min(entries.begin + line, entries.end));
  prefetch(array + entries.end);
}

template <class T>
void move_long_row(std::span<const Column> columns, const T* values, const Column* inverse, Column* sorted, T* moved) {
  Array<std::uint64_t> keys(columns.size());
  for (std::size_t k = 0; k < keys.size(); ++k) keys[k] = static_cast<std::uint64_t>(inverse[columns[k]]) << 32 | k;
  std::ranges::sort(keys);
  for (std::size_t k = 0; k < keys.size(); ++k) {
    sorted[k] = static_cast<Column>(keys[k] >> 32);
    moved[k] = values[static_cast<std::uint32_t>(keys[k])];
  }
}

}  // namespace

template <Scalar T>
PermutedMatrix<T>::PermutedMatrix(const Matrix<T>& a, Array<Column> order, int threads)
    : threads_(threads),
      order_(std::move(order)),
      inverse_(inverse_order(order_, threads)),
      col_idx_(a.nnz()),
      values_(a.nnz()),
      places_(a.nnz()) {
  Array<std::int64_t> row_ptr(a.rows + 1);
  row_ptr[0] = 0;
  for_each_stretch(a.rows, threads, [&](Range rows) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) row_ptr[row + 1] = a.length(order_[row]);
  });
  std::partial_sum(row_ptr.begin(), row_ptr.end(), row_ptr.begin());
  row_ptr_ = OffsetArray(std::span<const std::int64_t>(row_ptr), a.nnz(), threads);
  move_entries(a, true);
}

template <Scalar T>
void PermutedMatrix<T>::update_values(const Matrix<T>& a) {
  move_entries(a, false);
}

template <Scalar T>
void PermutedMatrix<T>::move_entries(const Matrix<T>& a, bool with_pattern) {
  const auto rank = HWY_DYNAMIC_DISPATCH(column_ranker)();
  for_each_stretch(a.rows, threads_, [&, a](Range rows) {
    std::int64_t to = row_ptr_.view()[rows.begin];
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const Column far = order_[std::min(row + 2 * rows_ahead, a.rows - 1)];
      a.row_ptr.visit([far](const auto* row_ptr) { prefetch(row_ptr + far); });
      const Range ahead = a.entries(order_[std::min(row + rows_ahead, a.rows - 1)]);
      prefetch_row(a.values, ahead);
      if (with_pattern) prefetch_row(a.col_idx, ahead);

      const std::span<const Column> columns = a.columns(order_[row]);
      const T* const values = a.values + (columns.data() - a.col_idx);
      T* const moved = values_.data() + to;
      std::uint8_t* const places = places_.data() + to;
      if (std::ssize(columns) > longest_short_row) {
        move_long_row(columns, values, inverse_.data(), col_idx_.data() + to, moved);
      } else {
        if (with_pattern) rank(columns, inverse_.data(), col_idx_.data() + to, places);
        for (std::size_t k = 0; k < columns.size(); ++k) moved[places[k]] = values[k];
      }
      to += std::ssize(columns);
    }
  });
}

template <Scalar T>
void PermutedMatrix<T>::permute(const T* from, T* to) const {
  gather(order_, from, to, threads_);
}

template <Scalar T>
void PermutedMatrix<T>::unpermute(const T* from, T* to) const {
  gather(inverse_, from, to, threads_);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, PermutedMatrix);

}  // namespace sparsewise
#endif
