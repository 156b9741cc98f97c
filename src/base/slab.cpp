#include "base/slab.hpp"

#include <cstdint>
#include <memory>
#include <sparsewise/array.hpp>
#include <utility>

#include "base/threads.hpp"

namespace sparsewise {
namespace {

// Less would hardly fill a huge page.
constexpr std::size_t least_slab_bytes = 4 << 20;
// Fewer have large arrays of their own, for which the heap more often has pages in place.
constexpr int least_parts = 4;
// Smaller arrays are often scratch space.
constexpr std::size_t least_array_bytes = 16 << 10;
// For the headers and the alignment of a part's arrays.
constexpr std::size_t spare_bytes = 64 * block_alignment;

using Slab = Array<std::byte>;

// It lies just before each array, and keeps the slab alive.
struct alignas(block_alignment / 2) Header {
  std::shared_ptr<Slab> slab;
};

constexpr std::size_t aligned(std::size_t bytes) {
  return (bytes + block_alignment - 1) / block_alignment * block_alignment;
}

// While one lives, its thread takes arrays from it.
class Stretch {
 public:
  Stretch(std::shared_ptr<Slab> slab, std::span<std::byte> room)
      : slab_(std::move(slab)), room_(room), outer_(std::exchange(current(), this)) {}
  Stretch(const Stretch&) = delete;
  Stretch& operator=(const Stretch&) = delete;
  ~Stretch() { current() = outer_; }

  static Stretch*& current() {
    thread_local Stretch* stretch = nullptr;
    return stretch;
  }

  void* take(std::size_t bytes) {
    const std::size_t taken = aligned(sizeof(Header) + bytes);
    if (taken > room_.size()) return nullptr;
    auto* header = new (room_.data()) Header{slab_};
    room_ = room_.subspan(taken);
    return header + 1;
  }

 private:
  std::shared_ptr<Slab> slab_;
  std::span<std::byte> room_;
  Stretch* outer_;
};

}  // namespace

void pack_in_slab(std::span<const std::size_t> bytes, const std::function<void(int)>& pack) {
  const auto parts = static_cast<int>(bytes.size());
  std::vector<std::size_t> starts{0};
  for (const std::size_t own : bytes) starts.push_back(starts.back() + aligned(own) + spare_bytes);
  if (parts < least_parts || starts.back() < least_slab_bytes) return parallel_for(parts, std::cref(pack));
  const auto slab = std::make_shared<Slab>(starts.back());
  parallel_for(parts, [&](int part) {
    // NOLINTNEXTLINE(misc-const-correctness): allocations change it.
    Stretch stretch(slab, {slab->data() + starts[part], slab->data() + starts[part + 1]});
    pack(part);
  });
}

void* take_from_slab(std::size_t bytes) {
  Stretch* stretch = bytes >= least_array_bytes ? Stretch::current() : nullptr;
  return stretch != nullptr ? stretch->take(bytes) : nullptr;
}

bool return_to_slab(void* memory) noexcept {
  if (reinterpret_cast<std::uintptr_t>(memory) % block_alignment == 0) return false;
  Header* header = static_cast<Header*>(memory) - 1;
  // The header goes with the slab, so the last share of that must be given up after it.
  const std::shared_ptr<Slab> slab = std::move(header->slab);
  std::destroy_at(header);
  return true;
}

}  // namespace sparsewise
