#include "matrix/canonical.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/memory.hpp"
#include "base/prefix_sum.hpp"
#include "base/value_types.hpp"
#include "matrix/transpose.hpp"

namespace sparsewise {
namespace {

constexpr std::int64_t sort_grain = 2048;
constexpr std::int64_t move_grain = 8192;

template <class Visit>
void for_each_entry(std::int64_t count, int threads, const Visit& visit) {
  const int parts = threads_for(count, move_grain, threads);
  parallel_for(parts, [&](int part) {
    const Range entries = share(count, part, parts);
    for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) visit(entry);
  });
}

// Moves both ends of some of the caller's `count` entries back to the start of a row. Duplicates lie in one row, so
// one thread then adds them all, in the caller's order.
Range whole_rows(const Pattern& a, bool transposed, Offsets destination, std::int64_t count, Range entries) {
  const auto row_of = [&](std::int64_t entry) -> std::int64_t {
    return transposed ? a.col_idx[destination[entry]] : a.row_of(destination[entry]);
  };
  const auto row_start = [&](std::int64_t entry) {
    if (entry == count) return count;
    std::int64_t low = 0;
    for (const std::int64_t row = row_of(entry); low < entry;) {
      const std::int64_t middle = (low + entry) / 2;
      row_of(middle) < row ? low = middle + 1 : entry = middle;
    }
    return low;
  };
  return {row_start(entries.begin), row_start(entries.end)};
}

// A short row is ranked by counting, which has no branch to mispredict. That fails if it has duplicates.
template <class I>
bool rank_by_counting(const I* cols, I length, I* rank) {
  constexpr I longest = 32;
  if (length > longest) return false;
  I total = 0;
  for (I k = 0; k < length; ++k) {
    I smaller = 0;
    for (I other = 0; other < length; ++other) smaller += cols[other] < cols[k] ? 1 : 0;
    rank[k] = smaller;
    total += smaller;
  }
  return total == length * (length - 1) / 2;
}

// Gives each entry its rank among the distinct columns of its row, and each row their count.
template <class I>
void rank_columns(const PatternView<I>& a, Range rows, I* rank, I* distinct) {
  std::vector<std::pair<I, I>> sorted;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    distinct[row] = a.row_ptr[row + 1] - a.row_ptr[row];
    if (rank_by_counting(a.col_idx.data() + a.row_ptr[row], distinct[row], rank + a.row_ptr[row])) continue;
    sorted.clear();
    for (I entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry) sorted.emplace_back(a.col_idx[entry], entry);
    std::sort(sorted.begin(), sorted.end());
    I count = 0;
    for (std::size_t k = 0; k < sorted.size(); ++k) {
      if (k == 0 || sorted[k].first != sorted[k - 1].first) ++count;
      rank[sorted[k].second] = count - 1;
    }
    distinct[row] = count;
  }
}

}  // namespace

template <Index I>
OffsetArray::OffsetArray(std::span<const I> offsets, std::int64_t largest, int threads) {
  const auto copy_to = [&](auto& array) {
    array.resize(offsets.size());
    parallel_copy(offsets, array.data(), threads);
  };
  largest <= max_dimension ? copy_to(narrow_) : copy_to(wide_);
}

std::size_t OffsetArray::bytes() const { return bytes_of(narrow_, wide_); }

template <Index I>
CanonicalPattern::CanonicalPattern(const PatternView<I>& a, bool borrow, int threads, Transpose transpose)
    : pattern_{a.rows, a.cols, a.row_ptr.data()},
      threads_(threads),
      transposed_(transpose != Transpose::no),
      conjugated_(transpose == Transpose::conjugate),
      callers_entries_(std::ssize(a.col_idx)),
      callers_index_bytes_(a.row_ptr.size_bytes() + a.col_idx.size_bytes()) {
  if (check_entries(a, threads)) {
    keep(a, borrow || transposed_, threads);
  } else {
    sort_and_merge(a, threads);
  }
  if (transposed_) transpose_pattern(threads);
}

CanonicalPattern::CanonicalPattern(const Pattern& a, int threads, Transpose transpose)
    : pattern_(a),
      threads_(threads),
      transposed_(transpose != Transpose::no),
      conjugated_(transpose == Transpose::conjugate),
      callers_entries_(a.nnz()),
      callers_index_bytes_((a.rows + 1) * a.row_ptr.visit([](const auto* first) { return sizeof(*first); }) +
                           a.nnz() * sizeof(Column)) {
  if (transposed_) transpose_pattern(threads);
}

CanonicalPattern::CanonicalPattern(std::int64_t rows, std::int64_t cols, OffsetArray row_ptr, Array<Column> col_idx)
    : CanonicalPattern(Pattern{rows, cols, row_ptr.view(), col_idx.data()}) {
  row_ptr_ = std::move(row_ptr);
  col_idx_ = std::move(col_idx);
}

void CanonicalPattern::transpose_pattern(int threads) {
  Transposed<std::int64_t> transposed = transpose_entries(pattern_, threads);
  const std::int64_t nnz = pattern_.nnz();
  Array<std::int64_t> destination(nnz);
  for_each_entry(nnz, threads, [&](std::int64_t entry) { destination[transposed.values[entry]] = entry; });
  if (!in_callers_order()) {
    Array<std::int64_t> both(callers_entries_);
    const Offsets merged = destination_.view();
    for_each_entry(callers_entries_, threads, [&](std::int64_t entry) { both[entry] = destination[merged[entry]]; });
    destination = std::move(both);
  }
  destination_ = OffsetArray(std::span<const std::int64_t>(destination), nnz, threads);
  row_ptr_ = OffsetArray(std::span<const std::int64_t>(transposed.row_ptr), nnz, threads);
  col_idx_ = std::move(transposed.col_idx);
  pattern_ = {transposed.rows, transposed.cols, row_ptr_.view(), col_idx_.data()};
}

template <Index I>
void CanonicalPattern::keep(const PatternView<I>& a, bool borrow, int threads) {
  if (!borrow) {
    row_ptr_ = OffsetArray(a.row_ptr, callers_entries_, threads);
    pattern_.row_ptr = row_ptr_.view();
  }
  if constexpr (std::same_as<I, Column>) {
    pattern_.col_idx = a.col_idx.data();
    if (borrow) return;
  }
  col_idx_.resize(a.col_idx.size());
  parallel_copy(a.col_idx, col_idx_.data(), threads);
  pattern_.col_idx = col_idx_.data();
}

template <Index I>
void CanonicalPattern::sort_and_merge(const PatternView<I>& a, int threads) {
  const int parts = threads_for(callers_entries_, sort_grain, threads);
  const auto rows_of = [&](int part) { return balanced_rows(pattern_, part, parts, 4); };
  Array<I> destination(a.col_idx.size());
  Array<I> row_ptr(a.row_ptr.size());
  row_ptr[0] = 0;
  parallel_for(parts, [&](int part) { rank_columns(a, rows_of(part), destination.data(), row_ptr.data() + 1); });
  prefix_sum(std::span(row_ptr), threads);

  col_idx_.resize(row_ptr.back());
  parallel_for(parts, [&](int part) {
    const Range rows = rows_of(part);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      for (I entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry) {
        destination[entry] += row_ptr[row];
        col_idx_[destination[entry]] = static_cast<Column>(a.col_idx[entry]);
      }
    }
  });
  row_ptr_ = OffsetArray(std::span<const I>(row_ptr), row_ptr.back(), threads);
  destination_ = OffsetArray(std::span<const I>(destination), row_ptr.back(), threads);
  pattern_.row_ptr = row_ptr_.view();
  pattern_.col_idx = col_idx_.data();
}

std::size_t CanonicalPattern::bytes() const { return row_ptr_.bytes() + bytes_of(col_idx_) + destination_.bytes(); }

template <Scalar T>
Matrix<T> CanonicalPattern::with_values(std::span<const T> values, Array<T>& storage) const {
  check_length("values", values.size(), callers_entries_, "one for each stored entry of the planned matrix");
  if (in_callers_order()) return {pattern_, values.data()};
  const Offsets destination = destination_.view();
  const auto value_of = [&](std::int64_t entry) { return conjugated_ ? conjugate(values[entry]) : values[entry]; };
  if (pattern_.nnz() == callers_entries_) {
    storage.resize(callers_entries_);
    for_each_entry(callers_entries_, threads_,
                   [&](std::int64_t entry) { storage[destination[entry]] = value_of(entry); });
  } else {
    storage.resize(pattern_.nnz());
    for_each_entry(pattern_.nnz(), threads_, [to = storage.data()](std::int64_t entry) { to[entry] = T{0}; });
    const int parts = threads_for(callers_entries_, move_grain, threads_);
    parallel_for(parts, [&](int part) {
      const Range entries =
          whole_rows(pattern_, transposed_, destination, callers_entries_, share(callers_entries_, part, parts));
      for (std::int64_t entry = entries.begin; entry < entries.end; ++entry)
        storage[destination[entry]] += value_of(entry);
    });
  }
  return {pattern_, storage.data()};
}

template OffsetArray::OffsetArray(std::span<const std::int64_t>, std::int64_t, int);
template CanonicalPattern::CanonicalPattern(const PatternView<std::int32_t>&, bool, int, Transpose);
template CanonicalPattern::CanonicalPattern(const PatternView<std::int64_t>&, bool, int, Transpose);
#define SW_WITH_VALUES(T) template Matrix<T> CanonicalPattern::with_values(std::span<const T>, Array<T>&) const;
SW_INSTANTIATE(SW_VALUE_TYPES, SW_WITH_VALUES);

}  // namespace sparsewise
