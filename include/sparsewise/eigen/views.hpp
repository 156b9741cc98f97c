// Between Eigen's matrices and vectors and ours.
#pragma once

#include <Eigen/SparseCore>
#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <sparsewise/csr.hpp>
#include <sparsewise/error.hpp>
#include <utility>

namespace sparsewise::eigen {
namespace detail {

template <class Matrix, class Visit>
void for_each_entry(const Eigen::SparseCompressedBase<Matrix>& a, const Visit& visit) {
  for (Eigen::Index outer = 0; outer < a.outerSize(); ++outer) {
    for (typename Eigen::SparseCompressedBase<Matrix>::InnerIterator entry(a, outer); entry; ++entry) {
      visit(entry.row(), entry.col(), entry.value());
    }
  }
}

/// The values of `a` in the order of `known`, unless its pattern is another.
template <Scalar T, Index I, class Matrix>
std::optional<Array<T>> values_like(const Csr<T, I>& known, const Eigen::SparseCompressedBase<Matrix>& a) {
  if (a.rows() != known.rows || a.cols() != known.cols || a.nonZeros() != std::ssize(known.col_idx)) return {};
  Array<T> values(known.col_idx.size());
  Array<I> next = known.row_ptr;
  bool same = true;
  for_each_entry(a, [&](Eigen::Index row, Eigen::Index col, T value) {
    same = same && next[row] < known.row_ptr[row + 1] && known.col_idx[next[row]] == col;
    if (same) values[next[row]++] = value;
  });
  return same ? std::optional(std::move(values)) : std::nullopt;
}

template <class Vector>
auto span_of(Vector& vector) {
  return std::span(vector.data(), static_cast<std::size_t>(vector.size()));
}

}  // namespace detail

/// A copy in compressed sparse rows, whose `view()` any plan takes.
template <Index I = int, class Matrix>
  requires Scalar<typename Matrix::Scalar>
Csr<typename Matrix::Scalar, I> to_csr(const Eigen::SparseCompressedBase<Matrix>& a) {
  using T = typename Matrix::Scalar;
  if (std::max(a.nonZeros(), a.cols()) > std::numeric_limits<I>::max()) {
    throw Error(ErrorCode::too_large, "the matrix needs 64-bit indices");
  }
  Csr<T, I> csr{a.rows(), a.cols(), Array<I>(a.rows() + 1, 0), Array<I>(a.nonZeros()), Array<T>(a.nonZeros())};
  detail::for_each_entry(a, [&](Eigen::Index row, Eigen::Index /*col*/, T /*value*/) { ++csr.row_ptr[row + 1]; });
  std::partial_sum(csr.row_ptr.begin(), csr.row_ptr.end(), csr.row_ptr.begin());
  Array<I> next = csr.row_ptr;
  detail::for_each_entry(a, [&](Eigen::Index row, Eigen::Index col, T value) {
    csr.col_idx[next[row]] = static_cast<I>(col);
    csr.values[next[row]++] = value;
  });
  return csr;
}

/// Eigen's view of a matrix, such as the result of `multiply`.
template <Scalar T, Index I>
Eigen::Map<const Eigen::SparseMatrix<T, Eigen::RowMajor, I>> map(const CsrView<T, I>& a) {
  return {a.rows, a.cols, std::ssize(a.values), a.row_ptr.data(), a.col_idx.data(), a.values.data()};
}

namespace detail {

/// Calls `use` with a view by rows of any sparse expression. It copies only what is not in that form already.
template <Index I, class Matrix, class Use>
auto with_rows(const Eigen::SparseMatrixBase<Matrix>& a, const Use& use) {
  using T = typename Matrix::Scalar;
  if constexpr (Matrix::IsRowMajor && std::same_as<typename Matrix::StorageIndex, I> &&
                requires { a.derived().isCompressed(); }) {
    const Matrix& own = a.derived();
    if (own.isCompressed() && own.outerIndexPtr() != nullptr && own.outerIndexPtr()[0] == 0) {
      const auto entries = static_cast<std::size_t>(own.nonZeros());
      return use(CsrView<T, I>{own.rows(),
                               own.cols(),
                               {own.outerIndexPtr(), static_cast<std::size_t>(own.rows()) + 1},
                               {own.innerIndexPtr(), entries},
                               {own.valuePtr(), entries}});
    }
  }
  if constexpr (std::is_base_of_v<Eigen::SparseCompressedBase<Matrix>, Matrix>) {
    return use(to_csr<I>(a.derived()).view());
  } else {
    return with_rows<I>(Eigen::SparseMatrix<T, Eigen::RowMajor, typename Matrix::StorageIndex>(a), use);
  }
}

}  // namespace detail

}  // namespace sparsewise::eigen
