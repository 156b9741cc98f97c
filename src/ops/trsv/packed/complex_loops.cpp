#include "ops/trsv/packed/plan.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/trsv/packed/complex_loops.cpp"
#include <hwy/foreach_target.h>

#include "ops/trsv/packed/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::trsv::HWY_NAMESPACE {
namespace {

packed::ComplexLoops target_loops(bool unit) {
  using Single = std::complex<float>;
  using Double = std::complex<double>;
  return {loop_for<Single, Single>(unit), loop_for<Double, Double>(unit), loop_for<float, Single>(unit),
          loop_for<double, Double>(unit)};
}

}  // namespace
}  // namespace sparsewise::trsv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::trsv {

HWY_EXPORT(target_loops);
packed::ComplexLoops packed::complex_loops(bool unit) { return HWY_DYNAMIC_DISPATCH(target_loops)(unit); }

}  // namespace sparsewise::trsv
#endif
