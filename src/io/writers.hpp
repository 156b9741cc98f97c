// The writer of each format, for a matrix that has been checked.
#pragma once

#include "base/threads.hpp"
#include "io/assemble.hpp"
#include "io/matrix_file.hpp"
#include "io/sink.hpp"

namespace sparsewise::io {

/// What a text file leaves out.
struct Storage {
  Symmetry symmetry = Symmetry::general;  ///< With any other, the entries above the diagonal.
  bool pattern = false;                   ///< The values.
};

/// Calls `visit(row, col, value)` for those of the nonzeros in `range` that a text file stores.
template <Scalar T, Index I, class Visit>
void for_each_stored(const CsrView<T, I>& a, Range range, Symmetry symmetry, const Visit& visit) {
  std::int64_t row = std::ranges::upper_bound(a.row_ptr, range.begin) - a.row_ptr.begin() - 1;
  for (std::int64_t at = range.begin; at < range.end; ++at) {
    while (a.row_ptr[row + 1] <= at) ++row;
    if (symmetry == Symmetry::general || a.col_idx[at] <= row) visit(row, a.col_idx[at], a.values[at]);
  }
}

template <Scalar T, Index I>
void write_market(Sink& sink, const CsrView<T, I>& a, Storage storage, const Progress& progress);

/// `columns` is the transpose of what is to be stored.
void write_boeing(Sink& sink, const AnyCsr& columns, Storage storage, FileFormat format);

}  // namespace sparsewise::io
