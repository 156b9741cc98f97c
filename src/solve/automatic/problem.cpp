#include "solve/automatic/problem.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "base/text.hpp"
#include "ops/models.hpp"
#include "plan/candidate.hpp"
#include "solve/automatic/driver.hpp"
#include "solve/automatic/features.hpp"
#include "solve/automatic/singular.hpp"
#include "solve/automatic/trend.hpp"

namespace sparsewise::solvers {
namespace {

constexpr std::string_view name = "solve";
constexpr double rtol = 1e-8;

// An iteration is cut off at this many times the best total before it, or at this time for each unit of work.
constexpr double patience = 2.5;
constexpr double longest_seconds_per_work = 4e-7;
// A factorisation gets longer, since its solves may be the cheapest.
constexpr double factorisation_patience = 6;
// A failure counts as this many times the time that a method is given.
constexpr double failure_penalty = 30;
// A longer solve is timed only once.
constexpr double repeated_seconds = 2e-3;

std::vector<planner::KernelInfo> infos(planner::Threading threading) {
  std::vector<planner::KernelInfo> all;
  for (const Strategy& strategy : strategies()) all.push_back({strategy.name, threading});
  return all;
}

/// A method by itself, on a clock.
class TimedMethod final : public planner::Plan {
 public:
  template <Scalar T>
  TimedMethod(const ViewOf<T>& a, SolverOptions options, double most_seconds) {
    options.progress = [this](std::int64_t /*iteration*/, double residual) {
      trend_.add(residual);
      if (trend_.iterations() >= least_iterations && watch_.seconds() > allowed_) throw CutOff{};
    };
    driver_.emplace(std::make_unique<System>(a, options), watch_, most_seconds);
    setup_seconds_ = watch_.seconds();
  }

  /// One that is cut off counts with the time that its trend projects. If no x gives b, A b takes its place.
  double solve(Array<double>& b, double allowed) {
    Array<double> x(b.size(), 0);
    trend_ = {};
    allowed_ = driver_->system().options().method == direct_name ? HUGE_VAL : allowed;
    watch_ = {};
    try {
      driver_->solve(b, x, rtol);
      return watch_.seconds();
    } catch (const CutOff&) {
      return watch_.seconds() * (1 + trend_.share_left(rtol));
    } catch (const NotConverged& failure) {
      if (failure.result().reason == StopReason::singular && !std::exchange(has_changed_b_, true)) {
        b = product(b);
        return solve(b, allowed);
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it fails like any other.
    }
    return failure_penalty * std::max(allowed, watch_.seconds());
  }

  [[nodiscard]] double setup_seconds() const { return setup_seconds_; }
  [[nodiscard]] std::size_t bytes() const override { return driver_->report().bytes; }

 private:
  struct CutOff {};
  static constexpr std::int64_t least_iterations = 12;

  [[nodiscard]] Array<double> product(const Array<double>& x) const {
    Array<double> y(x.size());
    for (std::int64_t row = 0; row < std::ssize(y); ++row) {
      y[row] = row_product(driver_->system().matrix<double>(), row, [&](Column column) { return x[column]; }).sum;
    }
    return y;
  }

  bool has_changed_b_ = false;
  Stopwatch watch_;
  Trend trend_;
  double allowed_ = 0;
  double setup_seconds_ = 0;
  mutable std::optional<Driver<double>> driver_;
};

template <Scalar T>
class Problem final : public planner::Problem {
 public:
  Problem(const ViewOf<T>& a, const Options& options)
      : a_(a), system_(a, {.threads = options.threads, .borrow = true}), b_(system_.pattern().rows) {
    // Like a physical load it has a mean, which the slowest modes answer, and the size of each row.
    Random random(1);
    for (std::int64_t row = 0; row < std::ssize(b_); ++row) {
      b_[row] = (0.5 + random.uniform()) * std::sqrt(largest_in_row(system_.matrix<double>(), row));
    }
    FloatingParts<double>(system_).remove_means(b_);
  }

  [[nodiscard]] planner::Outline outline() const override {
    return {.operation = name,
            .model = &models::solve,
            .kernels = infos(system_.threads() > 1 ? planner::Threading::threaded : planner::Threading::either),
            .call_seconds = longest_seconds_per_work * work_of(system_.pattern())};
  }

  Features features() override { return features_of(system_); }

  std::unique_ptr<planner::Plan> build(std::size_t kernel, const planner::Resources& resources) override {
    const Strategy& strategy = strategies()[kernel];
    if (const std::string_view objection = strategy.objection(system_); !objection.empty()) {
      throw NotApplicable(std::string(objection));
    }
    const SolverOptions options{.method = std::string(strategy.name),
                                .memory_limit = resources.memory == planner::no_limit ? 0 : resources.memory,
                                .threads = system_.threads(),
                                .borrow = true};
    try {
      auto method = std::make_unique<TimedMethod>(a_, options, factorisation_patience * best_seconds_);
      // A first solve may find that the factors must be more exact, which is paid once.
      if (strategy.name == direct_name) method->solve(b_, 0);
      return method;
    } catch (const Error& refusal) {
      throw NotApplicable(refusal.what());
    }
  }

  void run(planner::Plan& plan) override { time(plan, 1, 0); }

  double time(planner::Plan& plan, int least_calls, double /*seconds*/) override {
    auto& method = static_cast<TimedMethod&>(plan);
    const double longest = longest_seconds_per_work * work_of(system_.pattern());
    double seconds = method.solve(b_, std::min(patience * best_seconds_, longest));
    for (int call = 1; call < least_calls && seconds < repeated_seconds; ++call) {
      seconds = std::min(seconds, method.solve(b_, std::min(patience * best_seconds_, longest)));
    }
    best_seconds_ = std::min(best_seconds_, method.setup_seconds() + seconds);
    return seconds;
  }

  // The driver recomputes the residual of every solve, and a failure shows in the time.
  bool is_correct(planner::Plan& /*plan*/) override { return true; }

 private:
  ViewOf<T> a_;
  System system_;
  Array<double> b_;
  double best_seconds_ = HUGE_VAL;
};

}  // namespace

Operation operation() {
  const auto problem = [](std::span<const AnyView> matrices, const Options& options) {
    const auto make = [&]<class T, class I>(const CsrView<T, I>& a) -> std::unique_ptr<planner::Problem> {
      if constexpr (ComplexScalar<T>) {
        refuse_complex_problem();
      } else {
        return std::make_unique<Problem<T>>(a, options);
      }
    };
    return std::visit(make, matrices.front());
  };
  return {name, [] { return infos(planner::Threading::threaded); }, problem};
}

}  // namespace sparsewise::solvers
