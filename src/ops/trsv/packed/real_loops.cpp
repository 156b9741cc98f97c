#include "ops/trsv/packed/plan.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/trsv/packed/real_loops.cpp"
#include <hwy/foreach_target.h>

#include "ops/trsv/packed/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::trsv::HWY_NAMESPACE {
namespace {

packed::RealLoops target_loops(bool unit) { return {loop_for<float, float>(unit), loop_for<double, double>(unit)}; }

}  // namespace
}  // namespace sparsewise::trsv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::trsv {

HWY_EXPORT(target_loops);
packed::RealLoops packed::real_loops(bool unit) { return HWY_DYNAMIC_DISPATCH(target_loops)(unit); }

}  // namespace sparsewise::trsv
#endif
