#include "io/assemble.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "base/memory.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "io/symmetry.hpp"
#include "io/words.hpp"

namespace sparsewise::io {
namespace {

constexpr std::int64_t entries_a_thread = 16384;

// Calls `visit(row, col, value)` for each entry and mirror image that lies in `rows`.
template <Scalar T, class Visit>
void for_each_in(Range rows, std::span<const EntryBlock<T>> blocks, Symmetry symmetry, const Visit& visit) {
  const auto owned = [rows](std::int64_t row) { return row >= rows.begin && row < rows.end; };
  for (const EntryBlock<T>& block : blocks) {
    if (block.last_row < rows.begin || block.first_row >= rows.end) continue;
    for (const auto [row, col, value] : block.entries) {
      if (owned(row)) visit(row, col, value);
      if (symmetry != Symmetry::general && row != col && owned(col)) visit(col, row, mirror_image(value, symmetry));
    }
  }
}

// Such a file may mean the full matrix or twice its off-diagonal part, and nothing tells which.
template <Scalar T>
void refuse_mirrored_pairs(std::span<const EntryBlock<T>> blocks, Symmetry symmetry) {
  std::vector<std::pair<std::int32_t, std::int32_t>> upper;
  for (const EntryBlock<T>& block : blocks) {
    for (const Entry<T>& entry : block.entries) {
      if (entry.row < entry.col) upper.emplace_back(entry.row, entry.col);
    }
  }
  std::ranges::sort(upper);
  for (const EntryBlock<T>& block : blocks) {
    for (const auto [row, col, value] : block.entries) {
      if (row <= col || !std::ranges::binary_search(upper, std::pair(col, row))) continue;
      throw Error(ErrorCode::invalid_file,
                  concat("declared ", name_of(symmetry), " but both (", row + 1, ",", col + 1, ") and (", col + 1, ",",
                         row + 1, ") are stored; keep one triangle, or declare it general"));
    }
  }
}

// Returns whether any of the rows has duplicates.
template <Scalar T, Index I>
bool sort_rows(Csr<T, I>& a, Range rows) {
  struct Item {
    I col;
    I place;
    T value;
  };
  std::vector<Item> items;
  bool duplicates = false;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const I start = a.row_ptr[row];
    const std::span cols(a.col_idx.data() + start, a.row_ptr[row + 1] - start);
    if (std::ranges::adjacent_find(cols, std::greater_equal()) == cols.end()) continue;
    items.clear();
    for (I at = start; at < a.row_ptr[row + 1]; ++at) items.push_back({a.col_idx[at], at, a.values[at]});
    std::ranges::sort(items, {}, [](const Item& item) { return std::pair(item.col, item.place); });
    for (std::size_t i = 0; i < items.size(); ++i) {
      cols[i] = items[i].col;
      a.values[start + i] = items[i].value;
    }
    duplicates = duplicates || std::ranges::adjacent_find(cols) != cols.end();
  }
  return duplicates;
}

// Returns the largest sum, by the absolute value of its real part.
template <Scalar T, Index I>
double sum_duplicates(Csr<T, I>& a) {
  double largest = 0;
  I kept = 0;
  I at = 0;
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (; at < a.row_ptr[row + 1]; ++at) {
      if (kept > a.row_ptr[row] && a.col_idx[kept - 1] == a.col_idx[at]) {
        a.values[kept - 1] += a.values[at];
        largest = std::max(largest, std::abs(std::real(a.values[kept - 1])));
      } else {
        a.col_idx[kept] = a.col_idx[at];
        a.values[kept++] = a.values[at];
      }
    }
    a.row_ptr[row + 1] = kept;
  }
  a.col_idx.resize(kept);
  a.values.resize(kept);
  return largest;
}

// A counting sort in which each thread owns some rows, so it needs no atomics and no counts of its own.
template <Scalar T, Index I>
MatrixFile sort_into_rows(std::int64_t rows, std::int64_t cols, std::int64_t count,
                          std::span<const EntryBlock<T>> blocks, Symmetry symmetry) {
  require_memory(static_cast<double>(rows + count) * sizeof(I) + static_cast<double>(count) * sizeof(T),
                 concat(rows, " rows with ", count, " nonzeros"));
  Csr<T, I> a{rows, cols, Array<I>(rows + 1), Array<I>(count), Array<T>(count)};
  const int parts = threads_for(count, entries_a_thread);
  a.row_ptr[0] = 0;
  I* const cursor = a.row_ptr.data() + 1;  // A row's length, then its start, and in the end the next row's start.
  parallel_for(parts, [&](int part) {
    const Range own = share(rows, part, parts);
    std::fill(cursor + own.begin, cursor + own.end, 0);
    for_each_in(own, blocks, symmetry, [cursor](I row, I /*col*/, T /*value*/) { ++cursor[row]; });
  });
  std::exclusive_scan(cursor, cursor + rows, cursor, I{0});

  std::vector<std::int64_t> bounds(parts + 1, rows);
  for (int part = 0; part < parts; ++part) {
    bounds[part] = std::lower_bound(cursor, cursor + rows, share(count, part, parts).begin) - cursor;
  }
  parallel_for(parts, [&](int part) {
    for_each_in({bounds[part], bounds[part + 1]}, blocks, symmetry, [&](I row, I col, T value) {
      const I at = cursor[row]++;
      a.col_idx[at] = col;
      a.values[at] = value;
    });
  });
  std::atomic<bool> duplicates = false;
  parallel_for(parts, [&](int part) {
    if (sort_rows(a, {bounds[part], bounds[part + 1]})) duplicates = true;
  });
  const bool rounded = duplicates && sum_duplicates(a) >= most_exact_integer;
  return {.matrix = std::move(a), .symmetry = symmetry, .rounded = rounded};
}

}  // namespace

template <Scalar T>
EntryBlock<T>::EntryBlock(std::span<Entry<T>> run, Symmetry symmetry) : entries(run) {
  for (const Entry<T>& entry : run) {
    const std::int32_t mirror = symmetry == Symmetry::general ? entry.row : entry.col;
    first_row = std::min({first_row, entry.row, mirror});
    last_row = std::max({last_row, entry.row, mirror});
    below += entry.row > entry.col ? 1 : 0;
    above += entry.row < entry.col ? 1 : 0;
  }
}

template <Scalar T>
MatrixFile assemble(std::int64_t rows, std::int64_t cols, std::span<const EntryBlock<T>> blocks, Symmetry symmetry) {
  std::int64_t count = 0;
  std::int64_t below = 0;
  std::int64_t above = 0;
  for (const EntryBlock<T>& block : blocks) {
    count += std::ssize(block.entries);
    below += block.below;
    above += block.above;
  }
  if (symmetry != Symmetry::general) {
    if (below > 0 && above > 0) refuse_mirrored_pairs(blocks, symmetry);
    count += below + above;
  }
  if (std::in_range<std::int32_t>(count)) return sort_into_rows<T, std::int32_t>(rows, cols, count, blocks, symmetry);
  MatrixFile file = sort_into_rows<T, std::int64_t>(rows, cols, count, blocks, symmetry);
  file.matrix = narrowest(std::get<Csr<T, std::int64_t>>(std::move(file.matrix)));
  return file;
}

template struct EntryBlock<double>;
template struct EntryBlock<Complex>;
template MatrixFile assemble(std::int64_t, std::int64_t, std::span<const EntryBlock<double>>, Symmetry);
template MatrixFile assemble(std::int64_t, std::int64_t, std::span<const EntryBlock<Complex>>, Symmetry);

}  // namespace sparsewise::io
