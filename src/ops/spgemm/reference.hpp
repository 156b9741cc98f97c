#pragma once

#include <sparsewise/array.hpp>

#include "ops/spgemm/operands.hpp"

namespace sparsewise::spgemm {

/// The textbook product in double precision, to hold kernels against.
class Reference {
 public:
  template <class T>
  explicit Reference(const Operands<T>& operands);

  /// Whether `c` has exactly this pattern, and these values within the rounding that any order of summation allows.
  template <class T>
  [[nodiscard]] bool matches(const Matrix<T>& c) const;

 private:
  std::int64_t cols_;
  Array<std::int64_t> row_ptr_;
  Array<Column> col_idx_;
  Array<double> real_parts_;
  Array<double> imag_parts_;  // Empty for real values.
  Array<double> tolerances_;
};

}  // namespace sparsewise::spgemm
