// Merge-path CSR (Merrill and Garland, 2016). Each thread takes an equal stretch of the path that
// merges row ends with nonzeros, so a long row is split among threads. It moves the bytes of CSR and
// needs no packing, so it wins for few calls when one row holds much of the matrix.
#include <algorithm>
#include <vector>

#include "ops/kept_values.hpp"
#include "ops/spmv/entry_shares.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmv/kernels/merge.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmv/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {
namespace {

// The paper counts a row end as one nonzero; on a CPU it costs more.
constexpr std::int64_t row_cost = 3;

struct PathPoint {
  std::int64_t entry;
  std::int64_t row;  // The first that has not been started.
};

// Where the path crosses the diagonal on which `cost` has been spent.
PathPoint path_point(const Pattern& a, std::int64_t cost) {
  const std::int64_t row = row_at_cost(a.row_ptr, a.rows, row_cost, cost);
  const std::int64_t entry = row == 0 ? 0 : std::min(a.row_ptr[row], cost - row_cost * (row - 1));
  return {entry, row};
}

template <class T>
class MergePath final : public PlanOf<T, MergePath<T>> {
 public:
  MergePath(const Matrix<T>& a, const Resources& resources) : a_(a), values_(a, resources) {
    for (int part = 0; part < resources.threads; ++part) {
      const Range cost = share(a.nnz() + row_cost * a.rows, part, resources.threads);
      const PathPoint from = path_point(a, cost.begin);
      const PathPoint to = path_point(a, cost.end);
      shares_.push_back({{from.entry, to.entry}, {from.row, to.row}});
    }
  }

  template <class X>
  void multiply(const Operands<X>& operands) const {
    apply_shares(shares_, operands, [&](int part) { return apply_share(shares_[part], operands); });
  }

  void update_values(const Matrix<T>& a) override { values_.assign(a); }
  [[nodiscard]] std::size_t bytes() const override { return values_.bytes() + bytes_of(shares_); }

 private:
  template <class X>
  [[nodiscard]] X apply_share(const EntryShare& own, const Operands<X>& operands) const {
    if (own.rows.size() > 0) {
      const std::int64_t last = own.rows.end - 1;
      write_rows(a_, values_.data(), {own.rows.begin, last}, operands);
      operands.write(last, dot(a_.col_idx, values_.data(), {a_.row_ptr[last], own.entries.end}, operands.x));
    }
    return dot(a_.col_idx, values_.data(), own.carried(a_), operands.x);
  }

  Pattern a_;
  KeptValues<T> values_;
  std::vector<EntryShare> shares_;
};

Kernel::Builders builders() { return Kernel::of<ValueTypes, MergePath>(); }

}  // namespace
}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmv {

HWY_EXPORT(builders);
Kernel merge_kernel() {
  return {{"merge"}, [] { return HWY_DYNAMIC_DISPATCH(builders)(); }};
}

}  // namespace sparsewise::spmv
#endif
