// Work whose cost is known only roughly.
#pragma once

#include <cstdint>
#include <functional>

#include "base/interrupt.hpp"
#include "base/threads.hpp"

namespace sparsewise {

/// Calls `body(member, item)` once for each item. A member of the team starts on its own share, which it may have in
/// cache from the pass before, and then helps the others. It allocates nothing.
void run_shares(std::int64_t items, int threads, const std::function<void(int, std::int64_t)>& body);

/// The same for work that can be interrupted between items.
inline void share_and_steal(std::int64_t items, int threads, const std::function<void(int, std::int64_t)>& body) {
  run_shares(items, threads, [&](int member, std::int64_t item) {
    check_interrupt();
    body(member, item);
  });
}

/// Into how many pieces a product cuts each thread's rows. Equal numbers of nonzeros take unequal times where some rows
/// miss the caches or some cores are slower. A share that fits a core's cache stays whole, and so stays in that cache.
inline int pieces_per_thread(std::int64_t nonzeros, int threads) {
  constexpr std::int64_t least_cut_share = 1 << 17;
  constexpr int pieces = 8;
  // The slowest of a few threads is not far behind, and on two cores pieces gained nothing.
  constexpr int least_threads = 4;
  return threads >= least_threads && nonzeros / threads >= least_cut_share ? pieces : 1;
}

/// Calls `body(part, piece)` for each of `pieces` pieces of each thread's part.
template <class Body>
void for_each_piece(int threads, int pieces, const Body& body) {
  if (pieces == 1) return parallel_for(threads, [body](int part) { body(part, 0); });
  const auto run = [pieces, body](int /*member*/, std::int64_t item) {
    body(static_cast<int>(item / pieces), static_cast<int>(item % pieces));
  };
  run_shares(std::int64_t{threads} * pieces, threads, std::cref(run));
}

}  // namespace sparsewise
