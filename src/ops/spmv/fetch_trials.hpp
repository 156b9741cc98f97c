#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "base/stopwatch.hpp"

namespace sparsewise::spmv {

/// What a product prefetches. Each includes the one before, and none changes a result.
enum class Fetch : std::uint8_t { nothing, streams, streams_and_x };

/// Finds out what is worth prefetching by timing some of the caller's own products. Fetching x ahead helps on Zen 5
/// and costs up to a third on Zen 3, and only the running program shows whether the matrix stays in a cache.
class FetchTrials {
 public:
  /// What was found so far is kept, unless the choice changes.
  void allow(Fetch least, Fetch most) {
    if (least_ != static_cast<int>(least) || most_ != static_cast<int>(most)) count_ = first_interval;
    least_ = static_cast<int>(least);
    most_ = static_cast<int>(most);
  }

  /// Calls `product(fetch)` once. Calls at once may spoil a trial, which costs only speed until the next.
  template <class Watch = Stopwatch, class Product>
  void run(const Product& product) const {
    if (least_ == most_) return product(static_cast<Fetch>(most_));
    const int ways = most_ - least_ + 1;
    const std::uint64_t count = count_.fetch_add(1, relaxed);
    const std::uint64_t since_trial = count - std::bit_floor(count);
    if (since_trial >= std::uint64_t{rounds} * directions * ways) return product(fastest());
    const int turn = static_cast<int>(since_trial);
    const int way = most_ - turn / directions % ways;
    const Watch watch;
    product(static_cast<Fetch>(way));
    const double seconds = watch.seconds();
    const bool is_first = turn < directions * ways && turn % directions == 0;
    if (is_first || seconds < least_seconds_[way].load(relaxed)) least_seconds_[way].store(seconds, relaxed);
  }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;
  static constexpr int rounds = 2;
  static constexpr int directions = 2;  // Of the sweeps.
  // Trials start when the count is a power of two, so they become ever rarer, but follow a machine whose load changes.
  static constexpr std::uint64_t first_interval = 64;

  [[nodiscard]] Fetch fastest() const {
    int best = most_;
    for (int way = least_; way < most_; ++way) {
      if (least_seconds_[way].load(relaxed) < least_seconds_[best].load(relaxed)) best = way;
    }
    return static_cast<Fetch>(best);
  }

  int least_ = 0;
  int most_ = 0;
  mutable std::atomic<std::uint64_t> count_ = first_interval;
  mutable std::array<std::atomic<double>, 3> least_seconds_{};
};

}  // namespace sparsewise::spmv
