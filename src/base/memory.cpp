#include "base/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <sparsewise/array.hpp>
#include <sparsewise/error.hpp>

#include "base/pages.hpp"
#include "base/slab.hpp"
#include "base/system.hpp"
#include "base/team.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"

namespace sparsewise {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
// Each thread's call interrupts the other cores, which is worth it for this much.
constexpr std::int64_t huge_pages_per_thread = 2;

// A quarter of a huge page takes as long to fill in small pages as the whole one does.
std::size_t with_whole_last_page(std::size_t bytes) {
  const std::size_t rest = (huge_page - bytes % huge_page) % huge_page;
  return rest <= std::min(huge_page / 4 * 3, bytes / 16) ? bytes + rest : bytes;
}

// Unmapping takes one thread 6 ms a gigabyte, or 140 ms in small pages: as long as many take to compute a product.
void discard_on_all_threads(void* memory) {
  const auto pages = static_cast<std::int64_t>(bytes_unmapped_by_free(memory) / huge_page);
  const int parts = threads_for(pages, huge_pages_per_thread, started_threads());
  if (parts == 1) return;
  parallel_for(parts, [=](int part) {
    const Range own = share(pages, part, parts);
    discard_pages(static_cast<std::byte*>(memory) + own.begin * huge_page, own.size() * huge_page);
  });
}

}  // namespace

// A huge page takes one fault instead of 512, which is most of the cost of filling fresh memory.
void* detail::allocate(std::size_t bytes) {
  void* memory = take_from_slab(bytes);
  if (memory != nullptr) return memory;
  const bool huge = bytes >= huge_page;
  if (huge) bytes = with_whole_last_page(bytes);
  if (posix_memalign(&memory, huge ? huge_page : block_alignment, bytes) != 0) {
    throw Error(ErrorCode::too_large,
                concat("out of memory: cannot allocate ", bytes_text(static_cast<double>(bytes))));
  }
  if (huge) advise_huge_pages(memory, bytes);
  return memory;
}

void detail::deallocate(void* memory) noexcept {
  if (memory == nullptr || return_to_slab(memory)) return;
  if (reinterpret_cast<std::uintptr_t>(memory) % huge_page == 0) discard_on_all_threads(memory);
  std::free(memory);
}

}  // namespace sparsewise

void sparsewise::require_memory(double bytes, std::string_view what) {
  if (bytes <= usable_memory()) return;
  throw Error(ErrorCode::too_large, concat(what, " need ", bytes_text(bytes), ", but this machine has ",
                                           bytes_text(usable_memory()), " of memory for this process"));
}
