// Level sets (Anderson and Saad, 1989): the threads split each wide level, and one of them takes a stretch of
// narrow levels as a whole. In place of a barrier, a thread waits only for those whose rows it reads. The
// tasks are those of `blocks`. It wins on large matrices with few levels, and declines only for want of memory.
#include "ops/trsv/packed/plan.hpp"

namespace sparsewise::trsv {

Kernel level_sets_kernel() {
  constexpr packed::Style style{.block_fill = 75, .sharing = packed::Sharing::levels};
  return {{"level_sets", Threading::threaded}, Kernel::of<ValueTypes, packed::PackedPlan, style>};
}

}  // namespace sparsewise::trsv
