// SIMD across the independent rows of a level, four of like length at a time. It moves 10 bytes a slot in
// double precision, and wins on meshes, grids and graphs, whose rows are short and whose levels are wide.
// It declines only for want of memory.
#include "ops/trsv/packed/plan.hpp"

namespace sparsewise::trsv {

Kernel slices_kernel() {
  constexpr packed::Style style{};
  return {{"slices", Threading::serial}, Kernel::of<ValueTypes, packed::PackedPlan, style>};
}

}  // namespace sparsewise::trsv
