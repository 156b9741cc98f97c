// From the entries of a file, in any order, to canonical CSR.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "io/matrix_file.hpp"

namespace sparsewise::io {

/// T is `double` or `Complex`, here and in the readers.
template <Scalar T>
struct Entry {
  std::int32_t row;
  std::int32_t col;
  T value;
};

/// A run of entries, summed up so that a thread can pass over one that misses its rows.
template <Scalar T>
struct EntryBlock {
  EntryBlock() = default;
  EntryBlock(std::span<Entry<T>> run, Symmetry symmetry);

  std::span<Entry<T>> entries;
  std::int32_t first_row = std::numeric_limits<std::int32_t>::max();  ///< Mirror images included.
  std::int32_t last_row = -1;
  std::int64_t below = 0;  ///< Entries below the diagonal.
  std::int64_t above = 0;
};

/// Mirrors the entries as `symmetry` says, sorts the rows, and sums duplicates in the order given,
/// so that the result does not depend on the number of threads.
/// The result is `rounded` if a sum reaches 2^53, which matters only to integers.
template <Scalar T>
MatrixFile assemble(std::int64_t rows, std::int64_t cols, std::span<const EntryBlock<T>> blocks, Symmetry symmetry);

template <Scalar T>
MatrixFile assemble(std::int64_t rows, std::int64_t cols, Array<Entry<T>>& entries, Symmetry symmetry) {
  const EntryBlock<T> block(entries, symmetry);
  return assemble<T>(rows, cols, {&block, 1}, symmetry);
}

}  // namespace sparsewise::io
