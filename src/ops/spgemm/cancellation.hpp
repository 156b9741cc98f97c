// Drops the entries of a product that cancel, as SciPy does.
//
// Whether a sum comes to exactly zero depends on the order of its terms and on fused multiply-adds, which differ from
// kernel to kernel. So a row with an entry that is within rounding of zero is summed again, by the textbook loop.
#pragma once

#include <sparsewise/csr.hpp>

#include "matrix/matrix.hpp"
#include "ops/spgemm/operands.hpp"

namespace sparsewise::spgemm {

/// A checked matrix without duplicates, whose rows keep the caller's order and index type.
template <class T>
struct ListedRows {
  Offsets row_ptr;
  Offsets col_idx;
  const T* values = nullptr;
};

/// Removes from C = A B each entry whose products, rounded and then added in the order of A's row, give zero.
template <Scalar T>
void drop_cancelled(const ListedRows<T>& a, const Matrix<T>& b, Result<T>& c, int threads);

}  // namespace sparsewise::spgemm
