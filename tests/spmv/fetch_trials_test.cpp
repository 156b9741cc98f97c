// Trials of prefetching, on a clock that the test sets.
#include "ops/spmv/fetch_trials.hpp"

#include <gmock/gmock.h>

#include <array>

namespace sparsewise::spmv {
namespace {

using testing::ElementsAre;
using testing::Gt;
using testing::Le;

struct SetWatch {
  static inline double reading = 0;

  [[nodiscard]] static double seconds() { return reading; }
};

using Seconds = std::array<double, 3>;

// How many products took each way.
std::array<int, 3> run_products(const FetchTrials& trials, int count, const Seconds& seconds) {
  std::array<int, 3> taken{};
  for (int call = 0; call < count; ++call) {
    trials.run<SetWatch>([&](Fetch fetch) {
      ++taken[static_cast<int>(fetch)];
      SetWatch::reading = seconds[static_cast<int>(fetch)];
    });
  }
  return taken;
}

TEST(FetchTrials, NearlyAllProductsTakeTheFastestWay) {
  for (const int fastest : {0, 1, 2}) {
    Seconds seconds{2, 2, 2};
    seconds[fastest] = 1;
    FetchTrials trials;
    trials.allow(Fetch::nothing, Fetch::streams_and_x);
    EXPECT_GE(run_products(trials, 1000, seconds)[fastest], 960);
  }
}

TEST(FetchTrials, AColdFirstCallAndAPassingLoadAreOutlived) {
  FetchTrials trials;
  trials.allow(Fetch::nothing, Fetch::streams_and_x);
  run_products(trials, 1, {9, 9, 9});
  EXPECT_THAT(run_products(trials, 63, {3, 2, 1}), ElementsAre(4, 4, 55));
  EXPECT_THAT(run_products(trials, 128, {4, 5, 6}), ElementsAre(120, 4, 4));
}

TEST(FetchTrials, NewValuesKeepTheFindingUnlessOtherWaysAreAllowed) {
  const Seconds seconds{1, 2, 3};
  FetchTrials trials;
  trials.allow(Fetch::nothing, Fetch::streams_and_x);
  run_products(trials, 20, seconds);
  trials.allow(Fetch::nothing, Fetch::streams_and_x);
  EXPECT_THAT(run_products(trials, 20, seconds), ElementsAre(20, 0, 0));
  trials.allow(Fetch::streams, Fetch::streams_and_x);
  EXPECT_THAT(run_products(trials, 40, seconds), ElementsAre(0, Gt(30), Le(4)));
  trials.allow(Fetch::nothing, Fetch::nothing);
  EXPECT_THAT(run_products(trials, 20, {3, 2, 1}), ElementsAre(20, 0, 0));
}

}  // namespace
}  // namespace sparsewise::spmv
