// The layout behind the kernel `symmetric`: one thread's rows, less the entries that its later rows hold the images of.
#pragma once

#include <cstdint>
#include <span>
#include <sparsewise/array.hpp>
#include <type_traits>
#include <vector>

#include "base/memory.hpp"
#include "ops/spmv/twins.hpp"

namespace sparsewise::spmv::triangle {

/// Consecutive rows with the same columns. Its square blocks come first, each with one index and its values by rows.
/// For each further column there is an index, and a value for each row.
struct Group {
  std::uint16_t rows;
  std::uint16_t blocks;  ///< Of consecutive mirrored columns.
  Column mirrored;       ///< Columns of the same thread's earlier groups. They come before the others.
  Column plain;          ///< Columns of the group itself, and of other threads.

  [[nodiscard]] Column mirrored_singly() const { return mirrored - blocks * rows; }
  [[nodiscard]] std::int64_t indices() const { return std::int64_t{blocks} + mirrored_singly() + plain; }
  [[nodiscard]] std::int64_t values() const { return (std::int64_t{mirrored} + plain) * rows; }
};

template <class T>
struct Part {
  Range rows;
  std::vector<Group> groups;
  std::int64_t index_count = 0;
  std::int64_t value_count = 1;  ///< With one to spare, since a row of three is loaded as four.
  Array<Column> col;
  Array<T> values;
  bool conjugates = false;  ///< Whether a mirror image is the conjugate of its entry.

  void find_groups(const Pattern& a);
  /// Declines unless the triangles agree, and returns `conjugates` for them. Only the first check doubts the pattern.
  [[nodiscard]] bool check_symmetry(const Matrix<T>& a, bool first) const;
  /// Only the first time does it pack the indices too.
  void pack(const Matrix<T>& a, bool first);

  [[nodiscard]] std::size_t bytes() const {
    return bytes_of(groups) + index_count * sizeof(Column) + value_count * sizeof(T);
  }
};

/// Calls `body(rows, group, row)` for each group, where `rows` is its count of rows as a constant.
template <class Body>
[[gnu::always_inline]] inline void for_each_group(std::span<const Group> groups, std::int64_t row, const Body& body) {
  static_assert(most_twins == 4);
  for (const Group group : groups) {
    if (group.rows == 1) body(std::integral_constant<int, 1>(), group, row);
    if (group.rows == 2) body(std::integral_constant<int, 2>(), group, row);
    if (group.rows == 3) body(std::integral_constant<int, 3>(), group, row);
    if (group.rows == 4) body(std::integral_constant<int, 4>(), group, row);
    row += group.rows;
  }
}

}  // namespace sparsewise::spmv::triangle
