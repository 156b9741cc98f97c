// What the allocator asks of the system, in system.cpp.
#pragma once

#include <cstddef>

namespace sparsewise {

/// The size of a block from `malloc` if freeing it is sure to unmap it, and else 0.
std::size_t bytes_unmapped_by_free(void* block);

/// Gives whole pages back to the system. What they held is lost.
void discard_pages(void* memory, std::size_t bytes);

}  // namespace sparsewise
