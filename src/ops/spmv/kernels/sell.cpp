// SELL-C-sigma (Kreutzer, Hager, Wellein, Fehske and Bishop, 2014) with C = 8 and sigma = 1,024: rows
// are sorted by length within a window and padded in slices of eight. Indices have 16 bits wherever
// a row's columns lie near the window's, so it moves about 10 bytes a slot in double precision.
// It wins on short rows of any lengths, and declines when a few long rows make most slots padding.
#include "ops/spmv/slices/plan.hpp"

namespace sparsewise::spmv {
namespace {

template <class T>
struct Sell final : slices::SlicedPlan<T> {
  Sell(const Matrix<T>& a, const Resources& resources) : slices::SlicedPlan<T>(a, resources, slices::Shapes::plain) {}
};

}  // namespace

Kernel sell_kernel() { return {{"sell"}, Kernel::of<ValueTypes, Sell>}; }

}  // namespace sparsewise::spmv
