// The largest entries of each row of a product, behind the public interface.
#pragma once

#include <cstdint>
#include <sparsewise/multiply.hpp>

#include "matrix/convert.hpp"
#include "ops/multiply/largest/finder.hpp"

namespace sparsewise::largest {

/// The first factor: checked, but with its entries in the caller's order, which is then the order of each sum.
template <RealScalar T>
struct FirstFactor {
  template <Index I>
  FirstFactor(const CsrView<T, I>& a, int threads);
  FirstFactor(const FirstFactor&) = delete;
  FirstFactor& operator=(const FirstFactor&) = delete;

  Array<Column> narrowed;
  Matrix<T> matrix;
};

template <RealScalar T>
struct Result {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Array<std::int64_t> row_ptr;
  Entries<T> entries;
};

/// The rows of `a` need not be canonical.
template <RealScalar T>
Result<T> find(const Matrix<T>& a, const Matrix<T>& b, Largest wanted, const Options& options);

/// I must be able to count the nonzeros.
template <Index I, RealScalar T>
Csr<T, I> to_csr(Result<T> c) {
  return {c.rows, c.cols, convert_array<I>(std::move(c.row_ptr)), convert_array<I>(std::move(c.entries.col_idx)),
          std::move(c.entries.values)};
}

}  // namespace sparsewise::largest
