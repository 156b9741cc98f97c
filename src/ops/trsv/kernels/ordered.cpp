// Rows stored in the order of their levels, with the diagonal inverted, and solved one at a time (as in
// SpMP: Park, Smelyanskiy, Sundaram and Dubey, 2014). Neighbours are independent and of one length, so the
// processor overlaps them and predicts their loops. It moves 10 bytes a nonzero in double precision, and
// suits very short rows in narrow levels. It declines only for want of memory.
#include "ops/trsv/packed/plan.hpp"

namespace sparsewise::trsv {

Kernel ordered_kernel() {
  constexpr packed::Style style{.simd = false};
  return {{"ordered", Threading::serial}, Kernel::of<ValueTypes, packed::PackedPlan, style>};
}

}  // namespace sparsewise::trsv
