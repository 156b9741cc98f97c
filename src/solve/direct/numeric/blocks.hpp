// Threads on one front.
#pragma once

#include <atomic>

#include "base/interrupt.hpp"
#include "base/threads.hpp"
#include "solve/direct/numeric/strips.hpp"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace sparsewise::solvers::direct {

/// Fill decays away from the diagonal, and x86 processors take up to a hundred times as long over subnormal numbers.
/// While one lives, its thread takes them for zero, which in a scaled matrix they are.
class FlushSubnormals {
 public:
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
#ifdef __SSE2__
  FlushSubnormals() { _mm_setcsr(saved_ | results_and_operands); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned results_and_operands = 0x8040;
  unsigned saved_ = _mm_getcsr();
#else
  FlushSubnormals() {}
#endif
};

/// Calls `body` for blocks of whole strips that cover `rows`, which are worth `flops` operations on values in all.
template <class F, class Body>
void for_row_blocks(Span rows, double flops, int threads, const Body& body) {
  // Twelve strips of the left operand fit the second cache. Threads need about four blocks each to end together.
  constexpr int tile = 3 * strip_height<F>;
  constexpr double flops_per_thread = 5e5;
  flops *= parts_of<F> * parts_of<F>;
  rows = {rows.begin / strip_height<F> * strip_height<F>, whole_strips<F>(rows.end)};
  const int workers = static_cast<int>(std::clamp<double>(flops / flops_per_thread, 1, threads));
  const int height = workers == 1 ? 4 * tile : tile * std::clamp((rows.end - rows.begin) / (4 * workers * tile), 1, 4);
  if (rows.end - rows.begin <= height) return body(rows);
  std::atomic<int> taken = 0;
  parallel_team(workers, [&](int /*worker*/, int /*team_size*/) {
    const FlushSubnormals flush;
    // The lowest rows are the longest, so they go first.
    for (int end = rows.end - height * taken++; end > rows.begin; end = rows.end - height * taken++) {
      if (flops > 1e8) check_interrupt();
      body(Span{std::max(rows.begin, end - height), end});
    }
  });
}

}  // namespace sparsewise::solvers::direct
