// How a worker gets off its caller's core.
#include <gtest/gtest.h>
#include <sched.h>

#include "base/places.hpp"
#include "base/system.hpp"

namespace sparsewise::test {
namespace {

cpu_set_t allowed_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

TEST(Cores, AThreadLeavesItsCoreAndKeepsItsAffinity) {
  const cpu_set_t before = allowed_cores();
  if (CPU_COUNT(&before) < 2) GTEST_SKIP() << "there is only one core";
  constexpr int attempts = 20;
  int moves = 0;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const int core = current_core();
    leave_current_core();
    moves += static_cast<int>(current_core() != core);
  }
  EXPECT_GT(moves, attempts / 2);  // The system may move it back in between.
  const cpu_set_t after = allowed_cores();
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

}  // namespace
}  // namespace sparsewise::test
