#include "ops/spmv/triangle.hpp"

#include <limits>
#include <utility>

#include "base/value_types.hpp"
#include "ops/spmv/mirror.hpp"

namespace sparsewise::spmv::triangle {
namespace {

// Mirror images are read too sparsely for the processor to foresee the next.
constexpr int fetch_distance = 256;

// Where a group's columns change kind, as positions in its rows.
struct Cuts {
  std::int64_t mirrored;
  std::int64_t own;
  std::int64_t implied;  // Later groups of the same thread store these.
  std::int64_t beyond;
};

Cuts find_cuts(const Pattern& a, Range part, Range group) {
  const std::span<const Column> columns = a.columns(group.begin);
  Column mirrored = 0;
  Column own = 0;
  Column implied = 0;
  Column beyond = 0;
  // Counting vectorises, and four searches would mispredict.
  for (const Column column : columns) {
    mirrored += column < static_cast<Column>(part.begin);
    own += column < static_cast<Column>(group.begin);
    implied += column < static_cast<Column>(group.end);
    beyond += column < static_cast<Column>(part.end);
  }
  return {mirrored, own, implied, beyond};
}

// The same for a group that is known, whose counts leave only the few columns of other threads to be looked at.
inline Cuts recall_cuts(std::span<const Column> columns, Range part, const Group& group) {
  const std::int64_t length = std::ssize(columns);
  std::int64_t before = 0;
  while (before < group.plain && columns[before] < part.begin) ++before;
  std::int64_t after = 0;
  while (after < group.plain && columns[length - 1 - after] >= part.end) ++after;
  return {before, before + group.mirrored, group.mirrored + group.plain - after, length - after};
}

// Whether the first `rows` of some mirrored columns make a block, if a group has `blocks` before them.
inline bool starts_block(std::span<const Column> columns, int rows, int blocks) {
  return rows > 1 && rows <= std::ssize(columns) && columns[rows - 1] - columns[0] == rows - 1 &&
         blocks < std::numeric_limits<decltype(Group::blocks)>::max();
}

std::uint16_t count_blocks(std::span<const Column> columns, int rows) {
  std::uint16_t blocks = 0;
  while (rows <= std::ssize(columns) && rows > 1) {
    const bool is_block = starts_block(columns, rows, blocks);
    blocks += is_block ? 1 : 0;
    columns = columns.subspan(is_block ? rows : 1);
  }
  return blocks;
}

// Whether a row has these columns from `entry` on. Columns rise, so the two ends vouch for those between.
inline bool holds_columns(const Pattern& a, std::int64_t row, std::int64_t entry, Range columns) {
  const std::int64_t last = entry + columns.size() - 1;
  return last < a.row_ptr[row + 1] && a.col_idx[entry] == columns.begin && a.col_idx[last] == columns.end - 1;
}

// Rows are visited in order, so each mirrored entry must match the next implied one of its column's row.
template <bool First, class T>
bool check_images(const Matrix<T> a, const Part<T>& part) {
  const Range rows = part.rows;
  Array<std::int64_t> next_implied(rows.size());
  std::int64_t unmatched = 0;
  Mirror<T> images;
  for_each_group(part.groups, rows.begin, [&](auto twins, Group group, std::int64_t row) {
    const Range entries = a.entries(row);
    const Cuts cuts = recall_cuts(a.columns(row), rows, group);
    for (std::int64_t entry = entries.begin + cuts.mirrored; entry < entries.begin + cuts.own; ++entry) {
      const Column column = a.col_idx[entry];
      const std::int64_t mirror = next_implied[column - rows.begin];
      next_implied[column - rows.begin] = mirror + twins;
      __builtin_prefetch(a.values + mirror + fetch_distance);
      if (First && !holds_columns(a, column, mirror, {row, row + twins})) Mirror<T>::decline();
      for (int twin = 0; twin < twins; ++twin)
        images.compare(a.values[entry + twin * entries.size()], a.values[mirror + twin]);
    }
    for (int twin = 0; twin < twins; ++twin)
      next_implied[row + twin - rows.begin] = entries.begin + twin * entries.size() + cuts.implied;
    unmatched += twins * (cuts.beyond - cuts.implied - group.mirrored);
  });
  if (!images.holds() || unmatched != 0) Mirror<T>::decline();
  return images.conjugates();
}

template <bool First, class T>
void pack_entries(const Matrix<T> a, Part<T>& part) {
  part.col.resize(part.index_count);
  part.values.resize(part.value_count);
  part.values.back() = 0;
  Column* col = part.col.data();
  T* values = part.values.data();
  const Range rows = part.rows;
  for_each_group(part.groups, rows.begin, [&](auto twins, Group group, std::int64_t row) {
    const Range entries = a.entries(row);
    const Cuts cuts = recall_cuts(a.columns(row), rows, group);
    Column* block_col = std::exchange(col, col + group.blocks);
    T* block_values = std::exchange(values, values + group.blocks * twins * twins);
    const auto keep = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t entry = entries.begin + begin; entry < entries.begin + end; ++entry) {
        if constexpr (First) *col = a.col_idx[entry];
        ++col;
        for (int twin = 0; twin < twins; ++twin) *values++ = a.values[entry + twin * entries.size()];
      }
    };
    std::int64_t at = cuts.mirrored;
    for (int block = 0; block < group.blocks; ++block, at += twins) {
      for (; !starts_block(a.columns(row).subspan(at, cuts.own - at), twins, block); ++at) keep(at, at + 1);
      if constexpr (First) block_col[block] = a.col_idx[entries.begin + at];
      for (int twin = 0; twin < twins; ++twin) {
        const T* from = a.values + entries.begin + twin * entries.size() + at;
        for (int k = 0; k < twins; ++k) *block_values++ = from[k];
      }
    }
    keep(at, cuts.implied);
    keep(0, cuts.mirrored);
    keep(cuts.beyond, entries.size());
  });
}

}  // namespace

template <class T>
void Part<T>::find_groups(const Pattern& a) {
  for (std::int64_t row = rows.begin; row < rows.end;) {
    const int twins = count_twins(a, {row, rows.end});
    const Cuts cuts = find_cuts(a, rows, {row, row + twins});
    const std::int64_t mirrored = cuts.own - cuts.mirrored;
    const std::int64_t stored = a.length(row) - (cuts.beyond - cuts.implied);
    groups.push_back({static_cast<std::uint16_t>(twins),
                      count_blocks(a.columns(row).subspan(cuts.mirrored, mirrored), twins),
                      static_cast<Column>(mirrored), static_cast<Column>(stored - mirrored)});
    index_count += groups.back().indices();
    value_count += groups.back().values();
    row += twins;
  }
  groups.shrink_to_fit();
}

template <class T>
bool Part<T>::check_symmetry(const Matrix<T>& a, bool first) const {
  return first ? check_images<true>(a, *this) : check_images<false>(a, *this);
}

template <class T>
void Part<T>::pack(const Matrix<T>& a, bool first) {
  first ? pack_entries<true>(a, *this) : pack_entries<false>(a, *this);
}

#define SW_PART(T) template struct Part<T>;
SW_INSTANTIATE(SW_VALUE_TYPES, SW_PART);

}  // namespace sparsewise::spmv::triangle
