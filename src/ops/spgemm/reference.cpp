#include "ops/spgemm/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/interrupt.hpp"
#include "base/value_types.hpp"
#include "ops/spgemm/masked.hpp"

namespace sparsewise::spgemm {
namespace {

double size_of(std::complex<double> value) { return std::abs(value.real()) + std::abs(value.imag()); }

}  // namespace

template <class T>
Reference::Reference(const Operands<T>& operands) : cols_(operands.b.cols), row_ptr_(1, 0) {
  using Limits = std::numeric_limits<RealOf<T>>;
  struct Sum {
    DoubleOf<T> value = 0;
    double magnitude = 0;
    std::int64_t terms = 0;
  };
  require_memory(static_cast<double>(cols_) * sizeof(Sum), "the reference's sums");
  std::vector<Sum> sums(cols_);
  std::vector<Column> reached;
  for (std::int64_t row = 0; row < operands.a.rows; ++row) {
    reached.clear();
    check_interrupt();
    for_each_wanted_product(operands, row, [&](Column col, DoubleOf<T> product) {
      Sum& sum = sums[col];
      if (sum.terms++ == 0) reached.push_back(col);
      sum.value += product;
      sum.magnitude += size_of(product);
    });
    std::ranges::sort(reached);
    for (const Column col : reached) {
      const Sum sum = std::exchange(sums[col], {});
      if (operands.mask && !std::ranges::binary_search(operands.mask->columns(row), col)) continue;
      col_idx_.push_back(col);
      real_parts_.push_back(std::real(sum.value));
      if constexpr (ComplexScalar<T>) imag_parts_.push_back(sum.value.imag());
      // Whether a sum this large overflows depends on the order.
      const double tolerance = static_cast<double>(sum.terms + (ComplexScalar<T> ? 3 : 1)) *
                               (sum.magnitude * Limits::epsilon() + Limits::min());
      tolerances_.push_back(sum.magnitude < Limits::max() ? tolerance : HUGE_VAL);
    }
    row_ptr_.push_back(std::ssize(col_idx_));
  }
}

template <class T>
bool Reference::matches(const Matrix<T>& c) const {
  if (c.rows + 1 != std::ssize(row_ptr_) || c.cols != cols_) return false;
  for (std::int64_t row = 0; row <= c.rows; ++row) {
    if (c.row_ptr[row] != row_ptr_[row]) return false;
  }
  for (std::size_t k = 0; k < real_parts_.size(); ++k) {
    const std::complex<double> expected(real_parts_[k], ComplexScalar<T> ? imag_parts_[k] : 0);
    const bool close =
        size_of(std::complex<double>(c.values[k]) - expected) <= tolerances_[k] || tolerances_[k] == HUGE_VAL;
    if (!close || c.col_idx[k] != col_idx_[k]) return false;
  }
  return true;
}

#define SW_REFERENCE(T)                              \
  template Reference::Reference(const Operands<T>&); \
  template bool Reference::matches(const Matrix<T>&) const;
SW_INSTANTIATE(SW_VALUE_TYPES, SW_REFERENCE);

}  // namespace sparsewise::spgemm
