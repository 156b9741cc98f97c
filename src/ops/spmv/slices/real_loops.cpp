// The sliced format times real vectors.
#include "ops/spmv/slices/plan.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmv/slices/real_loops.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmv/slices/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {
namespace {

template <class T>
void loop(const Layout& layout, const Values<T>& values, const Operands<T>& operands, Pass pass) {
  if (values.is_coded()) return Runner<Coded<T>, T, true>::run(layout, values, operands, pass);
  if (pass.fetch == Fetch::nothing) return Runner<InTurn<T>, T, false>::run(layout, values, operands, pass);
  Runner<InTurn<T>, T, true>::run(layout, values, operands, pass);
}

slices::RealLoops target_loops() { return {loop<float>, loop<double>}; }

}  // namespace
}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmv {

HWY_EXPORT(target_loops);
slices::RealLoops slices::real_loops() { return HWY_DYNAMIC_DISPATCH(target_loops)(); }

}  // namespace sparsewise::spmv
#endif
