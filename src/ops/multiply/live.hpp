// A caller's matrix as it stands. Only its shape has been checked: a pass over the indices would take half as long as a
// product, so the loops check them as they go.
#pragma once

#include <complex>
#include <cstdint>
#include <variant>

#include "matrix/check.hpp"
#include "matrix/matrix.hpp"

namespace sparsewise::unplanned {

using AnyValues = std::variant<const float*, const double*, const std::complex<float>*, const std::complex<double>*,
                               const std::int32_t*, const std::int64_t*>;

template <Index I>
struct Indices {
  const I* rows;  ///< An offset for each row and one more, or in coordinate form a row for each entry.
  const I* cols;
};

enum class Form { compressed, coordinates };

struct LiveMatrix {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t nnz = 0;
  std::variant<Indices<std::int32_t>, Indices<std::int64_t>> indices;
  AnyValues values;
  Form form = Form::compressed;

  /// Threads share out lines, which are rows, or in coordinate form entries.
  [[nodiscard]] std::int64_t lines() const { return form == Form::compressed ? rows : nnz; }
  /// One of `parts` runs of lines with equal cost, where a row costs its nonzeros plus `row_cost`.
  [[nodiscard]] Range balanced_lines(int part, int parts, std::int64_t row_cost) const;

  /// These two are forced into range, so they may be used before the indices are checked.
  [[nodiscard]] std::int64_t first_entry(std::int64_t line) const;
  [[nodiscard]] std::int64_t column(std::int64_t entry) const;

  /// Throws an Error that names the first index that is out of range.
  [[noreturn]] void refuse() const;
};

template <Scalar V, Index I>
LiveMatrix live_matrix(const CsrView<V, I>& a) {
  checked_shape(a);
  return {a.rows, a.cols, std::ssize(a.col_idx), Indices<I>{a.row_ptr.data(), a.col_idx.data()}, a.values.data()};
}

}  // namespace sparsewise::unplanned
