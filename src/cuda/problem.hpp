// What the planner's view of every GPU operation shares.
#pragma once

#include <memory>
#include <span>
#include <sparsewise/options.hpp>

#include "cuda/matrix.hpp"
#include "ops/kernel.hpp"
#include "ops/operations.hpp"

namespace sparsewise::cuda {

// Rough figures for deciding what is worth timing. An H200 takes 4.3 µs a launch, and its memory is twice as fast.
constexpr double launch_seconds = 4e-6;
constexpr double round_trip_seconds = 25e-6;  ///< A few launches, and a wait for their result.
constexpr double memory_bytes_per_second = 2e12;

class Problem : public planner::Problem {
 public:
  Problem(const Stream& stream, const Options& options) : stream_(stream), reproducible_(options.reproducible) {}

  /// Calls are queued in batches, so that waiting for the GPU is a small part of each sample.
  double time(planner::Plan& plan, int least_calls, double seconds) final;

 protected:
  /// With what does not depend on the operation.
  [[nodiscard]] planner::Outline outline_of(const planner::BuiltInModel& model,
                                            std::vector<planner::KernelInfo> kernels, double call_seconds,
                                            std::size_t kept_bytes) const;

  /// A kernel that runs out of memory declines, so that a leaner one gets its turn.
  template <class Kernel, class Input>
  std::unique_ptr<planner::Plan> build_kernel(const Kernel& kernel, const Input& input,
                                              const Resources& resources) const {
    if (reproducible_ && kernel.bits == Bits::vary) throw NotApplicable("its order of summation varies");
    try {
      std::unique_ptr<planner::Plan> plan = kernel.build(input, resources);
      stream_.wait();
      resources.require(plan->bytes());
      return plan;
    } catch (const OutOfMemory& failure) {
      throw NotApplicable(failure.what());
    }
  }

  [[nodiscard]] bool reproducible() const { return reproducible_; }

 private:
  Stream stream_;
  bool reproducible_;
};

/// The features that one pass over the rows on the device gives.
Features row_features(const DevicePattern& a, const RowStatistics& lengths, double work, std::size_t value_bytes);

/// Those features of the same problem on the CPU that `own` lacks.
Features features_beyond(const Features& own, planner::Problem& on_cpu);

}  // namespace sparsewise::cuda
