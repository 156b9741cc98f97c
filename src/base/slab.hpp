// One block of huge pages for the arrays of all the parts of a plan.
//
// On many threads each part's arrays are too small for huge pages of their own. Small pages double the time to pack
// them, and take one thread longer to free than all of them took to pack.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace sparsewise {

/// `parallel_for`, in which the large `Array`s that part k allocates come from its own stretch of a common block until
/// `bytes[k]` are used up. The block lasts as long as any of them, so the parts should allocate little that they drop.
void pack_in_slab(std::span<const std::size_t> bytes, const std::function<void(int)>& pack);

/// The same for each element of a vector.
template <class Part, class BytesOf, class Pack>
void pack_in_slab(std::vector<Part>& parts, const BytesOf& bytes_of_part, const Pack& pack) {
  std::vector<std::size_t> bytes;
  bytes.reserve(parts.size());
  for (const Part& part : parts) bytes.push_back(bytes_of_part(part));
  pack_in_slab(bytes, [&](int part) { pack(parts[part]); });
}

/// What follows is for the allocator. Its own blocks start on multiples of this, and a slab's arrays halfway between.
constexpr std::size_t block_alignment = 128;

/// Memory from the stretch of the part that this thread is packing, or null.
void* take_from_slab(std::size_t bytes);
/// Returns false for memory that no slab gave.
bool return_to_slab(void* memory) noexcept;

}  // namespace sparsewise
