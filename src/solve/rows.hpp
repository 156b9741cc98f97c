// How a solve shares its vectors among threads. With one rule for every pass, a page lies near the thread that uses it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/memory.hpp"
#include "base/padding.hpp"
#include "base/threads.hpp"
#include "matrix/matrix.hpp"

namespace sparsewise::solvers {

class RowSplit {
 public:
  RowSplit(std::int64_t rows, int threads)
      : rows_(rows), parts_(rows < least_shared_rows ? 1 : threads_for(rows, rows_per_thread, threads)) {}

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t padded_rows() const { return ceil_div(rows_, pack_width) * pack_width; }
  [[nodiscard]] int parts() const { return parts_; }

  /// In whole packs, so the last part includes the padding.
  [[nodiscard]] Range padded_part(int part) const {
    const Range packs = share(padded_rows() / pack_width, part, parts_);
    return {packs.begin * pack_width, packs.end * pack_width};
  }

  /// Calls `body(rows, part)` for each part, without the padding.
  template <class Body>
  void for_each_part(const Body& body) const {
    parallel_for(parts_, [&](int part) {
      const Range rows = padded_part(part);
      body(Range{rows.begin, std::min(rows.end, rows_)}, part);
    });
  }

  /// Calls `body(row)` for each row. A private copy of it lets the compiler keep what it captures in registers.
  template <class Body>
  void for_each_row(const Body& body) const {
    for_each_part([&](Range rows, int /*part*/) {
      const Body own = body;
      for (std::int64_t row = rows.begin; row < rows.end; ++row) own(row);
    });
  }

  /// A vector whose padding is zero, and whose rows are still untouched.
  template <class T>
  [[nodiscard]] Array<T> vector() const {
    Array<T> fresh(padded_rows());
    std::fill(fresh.begin() + rows_, fresh.end(), T{0});
    return fresh;
  }

 private:
  // Shorter vectors stay in one core's cache, and sharing them out would cost more than it saves.
  static constexpr std::int64_t least_shared_rows = 65536;
  // Longer ones take the threads that a product takes, so that both give a row to about the same one.
  static constexpr std::int64_t rows_per_thread = 2048;

  std::int64_t rows_;
  int parts_;
};

/// For a pass over a matrix's entries, which is shared out as the plain product is.
template <class Body>
void for_each_row_of(const Pattern& a, int threads, const Body& body) {
  constexpr std::int64_t entries_per_thread = 50'000;
  const int parts = threads_for(a.nnz(), entries_per_thread, threads);
  parallel_for(parts, [&](int part) {
    const Range rows = balanced_rows(a, part, parts, 2);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) body(row);
  });
}

}  // namespace sparsewise::solvers
