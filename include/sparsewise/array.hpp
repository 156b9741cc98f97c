#pragma once

#include <cstddef>
#include <new>
#include <sparsewise/scalar.hpp>
#include <vector>

namespace sparsewise {
namespace detail {

void* allocate(std::size_t bytes);
void deallocate(void* memory) noexcept;

template <class T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <class U>
  Allocator(const Allocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) { return static_cast<T*>(detail::allocate(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t /*count*/) noexcept { detail::deallocate(static_cast<void*>(memory)); }

  // Zeroing would cost a pass over memory, and would place every page near the one thread that did it.
  template <class U>
  void construct([[maybe_unused]] U* place) {
    if constexpr (!ComplexScalar<U>) ::new (static_cast<void*>(place)) U;
  }

  friend bool operator==(const Allocator& /*left*/, const Allocator& /*right*/) { return true; }
};

}  // namespace detail

/// A `std::vector` on cache-line boundaries, and on huge pages when large.
/// `Array<T>(n)` and `resize(n)` leave numbers uninitialised; pass a value to fill them.
template <class T>
using Array = std::vector<T, detail::Allocator<T>>;

}  // namespace sparsewise
