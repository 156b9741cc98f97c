#pragma once

#include <cstdint>

#include "base/prefetch.hpp"

namespace sparsewise {

/// The place may lie outside the array, which may be null. Pointer arithmetic would then be undefined.
template <class E>
void prefetch_at(const E* array, std::int64_t place) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(array) + place * sizeof(E)));
}

}  // namespace sparsewise
