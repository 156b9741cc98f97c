#pragma once

#include <cstdint>

namespace sparsewise {

/// GCC takes a function that does nothing but prefetch for one without effect, and drops its calls. The empty
/// statement of assembly keeps them.
inline void prefetch(const void* place) {
  __builtin_prefetch(place);
  asm volatile("");
}

/// The place may lie outside the array, which may be null. Pointer arithmetic would then be undefined.
template <class E>
void prefetch_at(const E* array, std::int64_t place) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(array) + place * sizeof(E)));
}

}  // namespace sparsewise
