#include "base/stealing.hpp"

#include <algorithm>
#include <atomic>

namespace sparsewise {
namespace {

struct alignas(64) Cursor {
  std::int64_t next;
};

}  // namespace

void run_shares(std::int64_t items, int threads, const std::function<void(int, std::int64_t)>& body) {
  Cursor cursors[max_threads];
  std::fill_n(cursors, threads, Cursor{0});
  parallel_team(threads, [&](int member, int /*team_size*/) {
    for (int turn = 0; turn < threads; ++turn) {
      const int owner = (member + turn) % threads;
      const Range owned = share(items, owner, threads);
      const std::atomic_ref next(cursors[owner].next);
      while (next.load(std::memory_order_relaxed) < owned.size()) {
        const std::int64_t taken = next.fetch_add(1, std::memory_order_relaxed);
        if (taken < owned.size()) body(member, owned.begin + taken);
      }
    }
  });
}

}  // namespace sparsewise
