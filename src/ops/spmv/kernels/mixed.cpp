// SELL with a shape for each slice, because real matrices are mixtures. Pieces of diagonals need no
// indices and no gather (8 bytes a slot in double precision, and none where a piece repeats).
// Consecutive rows with the same columns share both (8.5 to 9), and a row much longer than the others
// runs along the lanes instead of padding them. It wins on most matrices that are used often, and
// declines only for want of memory.
#include "ops/spmv/slices/plan.hpp"

namespace sparsewise::spmv {
namespace {

template <class T>
struct Mixed final : slices::SlicedPlan<T> {
  Mixed(const Matrix<T>& a, const Resources& resources) : slices::SlicedPlan<T>(a, resources, slices::Shapes::all) {}
};

}  // namespace

Kernel mixed_kernel() { return {{"mixed"}, Kernel::of<ValueTypes, Mixed>}; }

}  // namespace sparsewise::spmv
