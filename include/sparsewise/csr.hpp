#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <sparsewise/array.hpp>
#include <sparsewise/scalar.hpp>

namespace sparsewise {

template <class I>
concept Index = std::same_as<I, std::int32_t> || std::same_as<I, std::int64_t>;

/// A matrix in compressed sparse rows, in the caller's arrays. Indices start at 0.
/// Columns may be unsorted, and duplicates add up. Every operation checks the view that it is given.
template <Scalar T, Index I = int>
struct CsrView {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::span<const I> row_ptr;  ///< `rows + 1` offsets into the other two arrays, rising from 0.
  std::span<const I> col_idx;
  std::span<const T> values;
};

/// The arrays of a matrix in compressed sparse columns are the CSR form of its transpose, so `yes` plans for them.
/// `conjugate` is the conjugate transpose, which for real values is the transpose.
enum class Transpose { no, yes, conjugate };

/// A matrix in compressed sparse rows that owns its arrays.
template <Scalar T, Index I = int>
struct Csr {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Array<I> row_ptr = Array<I>(1, 0);
  Array<I> col_idx{};
  Array<T> values{};

  [[nodiscard]] CsrView<T, I> view() const { return {rows, cols, row_ptr, col_idx, values}; }
};

}  // namespace sparsewise
