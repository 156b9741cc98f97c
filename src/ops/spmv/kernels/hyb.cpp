// ELLPACK for the typical part of each row and coordinates for the rest (Bell and Garland, 2009).
// It moves 12 bytes a slot and 16 for each entry beyond them in double precision, and wins where
// rows are alike but for a few. Its padding is bounded, so it declines only for want of memory.
#include <algorithm>
#include <vector>

#include "ops/spmv/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmv/kernels/hyb.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmv/ell-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {
namespace {

// The greatest length that a third of the rows reach: the paper takes a slot to be three times as
// fast as a coordinate entry.
std::int64_t typical_width(const Pattern& a) {
  if (a.rows == 0) return 0;
  const std::int64_t bound = 3 * a.nnz() / a.rows;
  std::vector<std::int64_t> rows_of_length(bound + 1, 0);
  for (std::int64_t row = 0; row < a.rows; ++row) ++rows_of_length[std::min(a.length(row), bound)];
  std::int64_t width = bound;
  for (std::int64_t reach = rows_of_length[width]; 3 * reach < a.rows;) reach += rows_of_length[--width];
  return width;
}

std::int64_t count_overflow(const Pattern& a, Range rows, std::int64_t width) {
  std::int64_t count = 0;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) count += std::max<std::int64_t>(0, a.length(row) - width);
  return count;
}

template <class T>
class Hybrid final : public PlanOf<T, Hybrid<T>> {
 public:
  Hybrid(const Matrix<T>& a, const Resources& resources) : width_(typical_width(a)), parts_(resources.threads) {
    resources.require(EllRows<T>::slots(a.rows, width_) * EllRows<T>::bytes_per_slot +
                      count_overflow(a, {0, a.rows}, width_) * (sizeof(T) + 2 * sizeof(Column)));
    parallel_for(resources.threads, [&](int index) {
      Part& part = parts_[index];
      part.regular = EllRows<T>(a, balanced_rows(a, index, resources.threads, width_, pack_width), width_);
      const std::int64_t count = count_overflow(a, part.regular.rows(), width_);
      part.row.resize(count);
      part.col.resize(count);
      part.values.resize(count);
      fill_overflow(a, part);
    });
  }

  template <class X>
  void multiply(const Operands<X>& operands) const {
    parallel_for(parts_, [&](const Part& part) {
      part.regular.apply(operands);
      add_entries(part.row.data(), part.col.data(), part.values.data(), {0, std::ssize(part.row)}, operands);
    });
  }

  void update_values(const Matrix<T>& a) override {
    parallel_for(parts_, [&](Part& part) {
      part.regular.update_values(a);
      fill_overflow(a, part);
    });
  }

  [[nodiscard]] std::size_t bytes() const override { return bytes_of_parts(parts_); }

 private:
  struct Part {
    EllRows<T> regular;
    Array<Column> row;
    Array<Column> col;
    Array<T> values;

    [[nodiscard]] std::size_t bytes() const { return regular.bytes() + bytes_of(row, col, values); }
  };

  void fill_overflow(const Matrix<T>& a, Part& part) const {
    const Range rows = part.regular.rows();
    std::size_t next = 0;
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      for (std::int64_t entry = a.row_ptr[row] + width_; entry < a.row_ptr[row + 1]; ++entry, ++next) {
        part.row[next] = static_cast<Column>(row);
        part.col[next] = a.col_idx[entry];
        part.values[next] = a.values[entry];
      }
    }
  }

  std::int64_t width_;
  std::vector<Part> parts_;
};

Kernel::Builders builders() { return Kernel::of<RealTypes, Hybrid>(); }

}  // namespace
}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmv {

HWY_EXPORT(builders);
Kernel hyb_kernel() {
  return {{"hyb"}, [] { return HWY_DYNAMIC_DISPATCH(builders)(); }};
}

}  // namespace sparsewise::spmv
#endif
