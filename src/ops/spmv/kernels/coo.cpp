// Coordinate format: a row, a column and a value for each nonzero, in equal shares for the threads.
// It moves 16 bytes a nonzero in double precision. With no loop over a row there is no branch to
// mispredict, so it can win where rows are very short and irregular.
#include <algorithm>
#include <vector>

#include "ops/kept_values.hpp"
#include "ops/spmv/entry_shares.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmv/kernels/coo.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmv/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {
namespace {

template <class T>
class Coordinates final : public PlanOf<T, Coordinates<T>> {
 public:
  Coordinates(const Matrix<T>& a, const Resources& resources)
      : a_(a), values_(a, resources), shares_(share_entries(a, resources.threads, pack_width)) {
    resources.require(values_.bytes() + a.nnz() * sizeof(Column));
    row_idx_.resize(a.nnz());
    parallel_for(shares_, [&](const EntryShare& own) {
      for (std::int64_t row = own.rows.begin; row < own.rows.end; ++row) {
        std::fill_n(row_idx_.data() + a.row_ptr[row], a.length(row), static_cast<Column>(row));
      }
    });
  }

  template <class X>
  void multiply(const Operands<X>& operands) const {
    apply_shares(shares_, operands, [&](int part) {
      const EntryShare& own = shares_[part];
      const Range carried = own.carried(a_);
      operands.start(own.rows);
      add_entries(row_idx_.data(), a_.col_idx, values_.data(), {carried.end, own.entries.end}, operands);
      return dot(a_.col_idx, values_.data(), carried, operands.x);
    });
  }

  void update_values(const Matrix<T>& a) override { values_.assign(a); }
  [[nodiscard]] std::size_t bytes() const override { return values_.bytes() + bytes_of(row_idx_, shares_); }

 private:
  Pattern a_;
  KeptValues<T> values_;
  std::vector<EntryShare> shares_;
  Array<Column> row_idx_;
};

Kernel::Builders builders() { return Kernel::of<RealTypes, Coordinates>(); }

}  // namespace
}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmv {

HWY_EXPORT(builders);
Kernel coo_kernel() {
  return {{"coo"}, [] { return HWY_DYNAMIC_DISPATCH(builders)(); }};
}

}  // namespace sparsewise::spmv
#endif
