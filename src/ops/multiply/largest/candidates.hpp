// The entries of one row that may yet be kept. One beats another by a larger value, and then by a lower column.
#pragma once

#include <cstdint>
#include <sparsewise/array.hpp>
#include <vector>

namespace sparsewise::largest {

/// Both are doubles, which hold any value and any column, so that they fill vectors of one kind.
struct Candidate {
  double value;
  double column;
};

struct Candidates {
  Array<double> values;
  Array<double> columns;
  std::int64_t size = 0;

  /// Makes room for so many more, and some vectors beyond them.
  void make_room(std::int64_t more) {
    constexpr std::int64_t spare = 16;
    if (size + more + spare > std::ssize(values)) grow(2 * (size + more) + spare);
  }

  // For lists that are too long to rank by comparing each with each.

  /// The one that `rank` others beat.
  [[nodiscard]] Candidate of_rank(std::int64_t rank) const;
  void sort(bool largest_first);

 private:
  void grow(std::int64_t room);
  [[nodiscard]] std::vector<Candidate> as_pairs() const;
};

}  // namespace sparsewise::largest
