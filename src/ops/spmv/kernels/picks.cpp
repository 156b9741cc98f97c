// `mixed`, in which a step whose columns are close together picks them from two loads of x. That takes a third less
// time than gathering them, but longer to set up, and more padding. It wins on many calls to well-ordered meshes and to
// rows with runs of columns, while their values stay in a cache. Elsewhere, and without AVX-512, it is `mixed`.
#include "ops/spmv/slices/plan.hpp"

namespace sparsewise::spmv {
namespace {

template <class T>
struct Picks final : slices::SlicedPlan<T> {
  Picks(const Matrix<T>& a, const Resources& resources)
      : slices::SlicedPlan<T>(a, resources, slices::Shapes::all_and_picks) {}
};

}  // namespace

Kernel picks_kernel() { return {{.name = "picks", .needs_avx512 = true}, Kernel::of<RealTypes, Picks>}; }

}  // namespace sparsewise::spmv
