// What the planner knows of an operation. It names none: each implements Problem.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <sparsewise/report.hpp>
#include <string_view>
#include <vector>

#include "base/features.hpp"
#include "base/machine.hpp"
#include "base/picture.hpp"
#include "plan/built_in_model.hpp"
#include "plan/timer.hpp"

namespace sparsewise::planner {

enum class Threading {
  serial,
  threaded,  ///< Pointless on one thread, where it runs only if forced.
  either,    ///< Two candidates: on one thread, and on many.
};

struct KernelInfo {
  std::string_view name;
  Threading threading = Threading::either;
  bool has_own_calls = true;  ///< If not, only its set-up is its own, so the planner never builds it just to time it.
  bool needs_avx512 = false;  ///< Without it the kernel is the same as another, and runs only if forced.
};

/// The `info` of each kernel in an operation's registry.
template <class Kernel>
std::vector<KernelInfo> infos_of(std::span<const Kernel> kernels) {
  std::vector<KernelInfo> infos;
  infos.reserve(kernels.size());
  for (const Kernel& kernel : kernels) infos.push_back(kernel.info);
  return infos;
}

constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

/// What a kernel may use.
struct Resources {
  int threads = 1;
  std::size_t memory = no_limit;
  bool borrow = false;  ///< The matrix's values outlive the plan, as its pattern always does.

  /// Declines if `bytes` are too many. A kernel calls it before it allocates them.
  void require(std::size_t bytes) const;
};

/// A kernel that has been built for one problem.
class Plan {
 public:
  virtual ~Plan() = default;
  [[nodiscard]] virtual std::size_t bytes() const = 0;
};

inline double total_seconds(const Cost& cost, double calls) { return cost.setup + calls * cost.apply; }

/// What is known of a problem at no cost.
struct Outline {
  std::string_view operation;
  const BuiltInModel* model = nullptr;
  /// The first is the plain kernel: the one that speed-ups are quoted against, and that small jobs get.
  std::vector<KernelInfo> kernels;
  double call_seconds = 0;                      ///< Roughly one call of the plain kernel on one thread.
  double feature_seconds = 0;                   ///< Roughly what `features()` takes.
  std::size_t kept_bytes = 0;                   ///< What the operation keeps beside any kernel.
  std::size_t default_memory_limit = no_limit;  ///< For an automatic choice, with `kept_bytes`.
  bool borrow = false;
  std::string_view favourite{};  ///< The kernel to try first where no model is asked, if not the plain one.
  int calls_in_setup = 0;        ///< 1 if building a kernel also does the first of the expected calls.
  /// The plain kernel needs no set-up, although models were timed with the copy that it makes without `borrow`.
  bool plain_is_ready = false;
  std::optional<Machine> gpu{};  ///< Its name and architecture, if the kernels run on one.
};

/// The feature to which times are roughly proportional. Models learn time for each unit of it.
constexpr std::string_view work_feature = "work";

class Problem {
 public:
  virtual ~Problem() = default;

  [[nodiscard]] virtual Outline outline() const = 0;
  /// Always the same names in the same order, `work_feature` among them.
  virtual Features features() = 0;
  /// Further ones for timing tables, which may be dear. Planning computes them only for a model that asks.
  virtual Features extra_features() { return {}; }
  /// Both lists.
  Features all_features() {
    Features all = features();
    for (const Feature& feature : extra_features()) all.push_back(feature);
    return all;
  }
  /// Empty unless networks choose for this operation.
  virtual Picture picture(int /*side*/) { return {}; }
  /// Builds `outline().kernels[kernel]`, which declines by throwing NotApplicable.
  virtual std::unique_ptr<Plan> build(std::size_t kernel, const Resources& resources) = 0;
  /// One call, on operands that the problem makes up.
  virtual void run(Plan& plan) = 0;
  /// The seconds for one such call, on the terms of `time_calls`.
  virtual double time(Plan& plan, int least_calls, double seconds) {
    return time_calls([&] { run(plan); }, least_calls, seconds);
  }
  /// Runs the plan and compares its answer with the operation's reference.
  virtual bool is_correct(Plan& plan) = 0;
};

}  // namespace sparsewise::planner
