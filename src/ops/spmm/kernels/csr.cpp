// Compressed sparse rows as they stand. A row's sums stay in up to eight vectors, and each entry adds a row of X to
// them. It needs no packing, so it wins for few calls, and for wide blocks unless rows share their columns.
#include "ops/kept_values.hpp"
#include "ops/spmm/windows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmm/kernels/csr.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmm/strips-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmm::HWY_NAMESPACE {
namespace {

template <class T>
constexpr int widest = std::min(lanes_for_sums<T>(8), widest_strip);

template <class Sums, bool Far, class T>
HWY_NOINLINE void multiply_rows(const Matrix<T> a, Range window, const Strip<RealOf<T>> strip) {
  // One sum would wait for its own additions.
  constexpr int chains = std::max(1, 4 / Sums::vectors);
  // About two kilobytes of X are on their way at any time.
  constexpr std::int64_t entries_ahead = std::max(4, 32 / Sums::lines);
  const std::int64_t last = a.nnz() - 1;
  const auto add = [&](Sums& sums, std::int64_t entry) HWY_ATTR {
    if constexpr (Far) Sums::fetch(strip, a.col_idx[std::min(entry + entries_ahead, last)]);
    sums.add_product(a.values[entry], Sums::load(strip, a.col_idx[entry]));
  };
  std::int64_t entry = a.row_ptr[window.begin];
  for (std::int64_t row = window.begin; row < window.end; ++row) {
    const std::int64_t end = a.row_ptr[row + 1];
    Sums sums[chains];
    sums[0].clear();
    if (chains > 1 && end - entry >= 2 * chains) {
      for (int k = 1; k < chains; ++k) sums[k].clear();
      for (; entry + chains <= end; entry += chains) {
        for (int k = 0; k < chains; ++k) add(sums[k], entry + k);
      }
      for (int k = 1; k < chains; ++k) sums[0].add(sums[k]);
    }
    for (; entry < end; ++entry) add(sums[0], entry);
    sums[0].write(strip, row - window.begin);
  }
}

template <class T>
class PlainCsr final : public WindowPlan<T> {
 public:
  PlainCsr(const Input<T>& input, const Resources& resources)
      : WindowPlan<T>(input, resources, widest<T>), a_(input.a), values_(input.a, resources) {
    resources.require(bytes());
  }

  void update_values(const Matrix<T>& a) override { values_.assign(a); }
  [[nodiscard]] std::size_t bytes() const override { return this->shared_bytes() + values_.bytes(); }

 private:
  void multiply(int /*part*/, Range window, const Strip<RealOf<T>>& strip) const override {
    const Matrix<T> a{a_, values_.data()};
    with_sums<T, widest<T>>(strip.width, [&]<class Sums>() HWY_ATTR {
      Sums::fetches(strip) ? multiply_rows<Sums, (Sums::bytes >= cache_line)>(a, window, strip)
                           : multiply_rows<Sums, false>(a, window, strip);
    });
  }

  Pattern a_;
  KeptValues<T> values_;
};

Kernel::Builders builders() { return Kernel::of<ValueTypes, PlainCsr>(); }

}  // namespace
}  // namespace sparsewise::spmm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmm {

HWY_EXPORT(builders);
Kernel csr_kernel() {
  return {{"csr"}, [] { return HWY_DYNAMIC_DISPATCH(builders)(); }};
}

}  // namespace sparsewise::spmm
#endif
