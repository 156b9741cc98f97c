// ELLPACK: every row padded to the longest, with one row to a lane. It moves 12 bytes a slot in
// double precision, and its loop has a fixed length, so it wins where all rows are short and alike.
// It declines when most slots would be padding.
#include <vector>

#include "features/row_lengths.hpp"
#include "ops/spmv/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmv/kernels/ell.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmv/ell-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {
namespace {

template <class T>
class Ellpack final : public PlanOf<T, Ellpack<T>> {
 public:
  Ellpack(const Matrix<T>& a, const Resources& resources) : parts_(resources.threads) {
    const auto width = static_cast<std::int64_t>(row_lengths(a, resources.threads).longest);
    const std::int64_t slots = EllRows<T>::slots(a.rows, width);
    require_fill(a.nnz(), slots);
    resources.require(slots * EllRows<T>::bytes_per_slot);
    parallel_for(resources.threads, [&](int part) {
      const Range packs = share(ceil_div(a.rows, pack_width), part, resources.threads);
      const Range rows{std::min(a.rows, packs.begin * pack_width), std::min(a.rows, packs.end * pack_width)};
      parts_[part] = EllRows<T>(a, rows, width);
    });
  }

  template <class X>
  void multiply(const Operands<X>& operands) const {
    parallel_for(parts_, [&](const EllRows<T>& part) { part.apply(operands); });
  }

  void update_values(const Matrix<T>& a) override {
    parallel_for(parts_, [&](EllRows<T>& part) { part.update_values(a); });
  }

  [[nodiscard]] std::size_t bytes() const override { return bytes_of_parts(parts_); }

 private:
  std::vector<EllRows<T>> parts_;
};

Kernel::Builders builders() { return Kernel::of<RealTypes, Ellpack>(); }

}  // namespace
}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmv {

HWY_EXPORT(builders);
Kernel ell_kernel() {
  return {{"ell"}, [] { return HWY_DYNAMIC_DISPATCH(builders)(); }};
}

}  // namespace sparsewise::spmv
#endif
