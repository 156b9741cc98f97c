// The sliced format times complex vectors. Each thread's values have a form of their own.
#include "ops/spmv/slices/plan.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmv/slices/complex_loops.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmv/slices/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {
namespace {

// In a cache, prefetching costs these loops only about 2%, so there are none without it.
template <class Real, class X = std::complex<Real>>
void loop(const Layout& layout, const Values<Real>& values, const Operands<X>& operands, Pass pass) {
  if (values.is_coded()) {
    (values.complex ? Runner<Coded<X>, X, true>::run : Runner<Coded<Real>, X, true>::run)(layout, values, operands,
                                                                                          pass);
  } else {
    (values.complex ? Runner<InTurn<X>, X, true>::run : Runner<InTurn<Real>, X, true>::run)(layout, values, operands,
                                                                                            pass);
  }
}

slices::ComplexLoops target_loops() { return {loop<float>, loop<double>}; }

}  // namespace
}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmv {

HWY_EXPORT(target_loops);
slices::ComplexLoops slices::complex_loops() { return HWY_DYNAMIC_DISPATCH(target_loops)(); }

}  // namespace sparsewise::spmv
#endif
