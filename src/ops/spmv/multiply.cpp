// A single product. A separate check would take as long as the product itself, so the loop checks
// as it goes, and leaves it to the full check to describe a fault.
#include <sparsewise/spmv.hpp>
#include <type_traits>

#include "ops/spmv/kernel.hpp"
#include "ops/spmv/vectors.hpp"

namespace sparsewise {
namespace {

constexpr std::int64_t row_cost = 2;
constexpr std::int64_t work_per_thread = 6000;

// Returns false at the first offset or column that is out of range.
template <class T, class I>
bool multiply_rows(const CsrView<T, I> a, Range rows, const spmv::Operands<T> operands) {
  using Unsigned = std::make_unsigned_t<I>;
  const auto nnz = static_cast<Unsigned>(a.col_idx.size());
  const auto cols = static_cast<Unsigned>(a.cols);
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const auto begin = static_cast<Unsigned>(a.row_ptr[row]);
    const auto end = static_cast<Unsigned>(a.row_ptr[row + 1]);
    if (begin > end || end > nnz) return false;
    // Two sums, because one would wait for its own additions.
    T even = 0;
    T odd = 0;
    std::size_t entry = begin;
    for (; entry + 1 < end; entry += 2) {
      const auto first = static_cast<Unsigned>(a.col_idx[entry]);
      const auto second = static_cast<Unsigned>(a.col_idx[entry + 1]);
      if (first >= cols || second >= cols) return false;
      even += a.values[entry] * operands.x[first];
      odd += a.values[entry + 1] * operands.x[second];
    }
    if (entry < end) {
      const auto last = static_cast<Unsigned>(a.col_idx[entry]);
      if (last >= cols) return false;
      even += a.values[entry] * operands.x[last];
    }
    operands.write(row, even + odd);
  }
  return true;
}

}  // namespace

template <Scalar T, Index I>
void multiply(const CsrView<T, I>& a, std::type_identity_t<std::span<const T>> x, std::type_identity_t<std::span<T>> y,
              std::type_identity_t<T> alpha, std::type_identity_t<T> beta) {
  const PatternView<I> view = checked_shape(a);
  spmv::check_vectors(a.rows, a.cols, x, y);
  const spmv::Operands<T> operands{x.data(), y.data(), alpha, beta};
  if (alpha == 0) return operands.start({0, a.rows});
  const Pattern offsets{a.rows, a.cols, a.row_ptr.data()};
  const int parts = threads_for(offsets.nnz() + row_cost * a.rows, work_per_thread);
  parallel_for(parts, [&](int part) {
    if (!multiply_rows(a, balanced_rows(offsets, part, parts, row_cost), operands)) check_entries(view, 1);
  });
}

SW_INSTANTIATE_CSR_FUNCTION(SW_REAL_TYPES, multiply);

}  // namespace sparsewise
