// Matrices, and what is done with them without a plan.
#include "matrix/matrix.hpp"

#include <algorithm>

#include "base/memory.hpp"
#include "base/text.hpp"
#include "handles.hpp"

namespace sparsewise::c {
namespace {

struct Arrays {
  std::int64_t rows;
  std::int64_t cols;
  const void* row_ptr;
  const void* col_idx;
  const void* values;
  int base;
};

// The library's own checks would quote indices counted from 0.
template <Index I>
Array<I> checked_offsets(const Arrays& a) {
  const auto given = span_of<const I>(a.row_ptr, a.rows + 1, "row_ptr");
  if (given[0] != a.base) {
    throw Error(ErrorCode::invalid_matrix, concat("row_ptr starts at ", given[0], "; indices start at ", a.base,
                                                  a.base == 0 ? " without" : " with", " SPARSEWISE_ONE_BASED"));
  }
  if (const auto fall = std::ranges::adjacent_find(given, std::greater()); fall != given.end()) {
    throw Error(ErrorCode::invalid_matrix, concat("row_ptr falls from ", fall[0], " to ", fall[1]),
                {.row = fall - given.begin()});
  }
  Array<I> offsets(given.size());
  std::ranges::transform(given, offsets.begin(), [&](I offset) { return offset - a.base; });
  return offsets;
}

template <Scalar T, Index I>
sparsewise_matrix copy_of(const Arrays& a) {
  if (std::min(a.rows, a.cols) < 0 || std::max(a.rows, a.cols) > max_dimension) {
    throw Error(ErrorCode::invalid_matrix,
                concat("a matrix cannot be ", a.rows, " x ", a.cols, "; the limit is ", max_dimension));
  }
  Csr<T, I> csr{a.rows, a.cols, checked_offsets<I>(a)};
  const std::int64_t nonzeros = csr.row_ptr.back();
  require_memory(static_cast<double>(nonzeros) * (sizeof(T) + sizeof(I)), concat(nonzeros, " nonzeros"));
  const auto columns = span_of<const I>(a.col_idx, nonzeros, "col_idx");
  const auto values = span_of<const T>(a.values, nonzeros, "values");
  csr.col_idx.resize(nonzeros);
  for (std::int64_t entry = 0; entry < nonzeros; ++entry) {
    if (columns[entry] < a.base || columns[entry] - a.base >= a.cols) {
      throw Error(ErrorCode::invalid_matrix,
                  concat("column index ", columns[entry], " is not within ", a.base, " to ", a.cols - 1 + a.base),
                  {.row = Pattern{a.rows, a.cols, csr.row_ptr.data()}.row_of(entry)});
    }
    csr.col_idx[entry] = columns[entry] - a.base;
  }
  csr.values.resize(nonzeros);
  std::ranges::copy(values, csr.values.begin());
  return {std::move(csr), a.base};
}

template <RealScalar Real>
sparsewise_matrix copy_in_precision(const Arrays& a, int flags) {
  using Complex = std::complex<Real>;
  const bool wide = (flags & SPARSEWISE_INDEX_64) != 0;
  if ((flags & SPARSEWISE_COMPLEX) != 0) return wide ? copy_of<Complex, int64_t>(a) : copy_of<Complex, int32_t>(a);
  return wide ? copy_of<Real, int64_t>(a) : copy_of<Real, int32_t>(a);
}

template <Scalar T, Index I>
void export_arrays(const Csr<T, I>& a, int base, void* row_ptr, void* col_idx, void* values) {
  if (a.row_ptr.back() > std::numeric_limits<I>::max() - base) {
    throw Error(ErrorCode::too_large, "counted from 1, the matrix needs SPARSEWISE_INDEX_64");
  }
  const auto shifted = [base](I index) { return index + base; };
  std::ranges::transform(a.row_ptr, span_of<I>(row_ptr, a.rows + 1, "row_ptr").begin(), shifted);
  std::ranges::transform(a.col_idx, span_of<I>(col_idx, std::ssize(a.values), "col_idx").begin(), shifted);
  std::ranges::copy(a.values, span_of<T>(values, std::ssize(a.values), "values").begin());
}

}  // namespace
}  // namespace sparsewise::c

using namespace sparsewise;
using namespace sparsewise::c;

sparsewise_status sparsewise_matrix_create(sparsewise_matrix** matrix, int64_t rows, int64_t cols, const void* row_ptr,
                                           const void* col_idx, const void* values, int flags) {
  const Arrays a{rows, cols, row_ptr, col_idx, values, (flags & SPARSEWISE_ONE_BASED) != 0 ? 1 : 0};
  return create(matrix, a.base, [&] {
    check_flags(flags, SPARSEWISE_FLOAT | SPARSEWISE_COMPLEX | SPARSEWISE_INDEX_64 | SPARSEWISE_ONE_BASED);
    return (flags & SPARSEWISE_FLOAT) != 0 ? copy_in_precision<float>(a, flags) : copy_in_precision<double>(a, flags);
  });
}

sparsewise_status sparsewise_matrix_size(const sparsewise_matrix* matrix, int64_t* rows, int64_t* cols,
                                         int64_t* nonzeros) {
  const auto tell = [&](const auto& a) {
    if (rows != nullptr) *rows = a.rows;
    if (cols != nullptr) *cols = a.cols;
    if (nonzeros != nullptr) *nonzeros = std::ssize(a.values);
  };
  return guarded(0, [&] { std::visit(tell, required(matrix, "matrix").csr); });
}

sparsewise_status sparsewise_matrix_export(const sparsewise_matrix* matrix, void* row_ptr, void* col_idx,
                                           void* values) {
  const auto fill = [&](const auto& a) { export_arrays(a, matrix->base, row_ptr, col_idx, values); };
  return guarded(0, [&] { std::visit(fill, required(matrix, "matrix").csr); });
}

void sparsewise_matrix_destroy(sparsewise_matrix* matrix) { delete matrix; }

sparsewise_status sparsewise_multiply(sparsewise_matrix** product, const sparsewise_matrix* a,
                                      const sparsewise_matrix* b, const sparsewise_options* options) {
  const auto by_b = [&]<class Kind>(const Kind& left) -> sparsewise_matrix {
    const Kind* right = std::get_if<Kind>(&required(b, "b").csr);
    if (right == nullptr)
      throw Error(ErrorCode::invalid_argument, "the factors differ in their types of value or index");
    return {multiply(left.view(), right->view(), or_defaults(options).planning), a->base};
  };
  return create(product, base_of(a), [&] { return std::visit(by_b, required(a, "a").csr); });
}
