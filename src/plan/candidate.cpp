#include "plan/candidate.hpp"

#include <algorithm>
#include <cmath>
#include <sparsewise/error.hpp>

#include "base/interrupt.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"

namespace sparsewise::planner {
namespace {

// Waking a team takes about a microsecond, so a thread with less work than this is a loss.
constexpr double least_seconds_per_thread = 3e-6;
// The caller hands out and collects the parts one by one, at about two cache misses each.
constexpr double seconds_per_member = 0.1e-6;

// With p threads a call takes call_seconds / p + seconds_per_member * p.
int useful_threads(double call_seconds) {
  const double best = std::min(call_seconds / least_seconds_per_thread, std::sqrt(call_seconds / seconds_per_member));
  return static_cast<int>(std::clamp<double>(best, 2, max_threads));
}

std::size_t memory_for_kernel(const Outline& outline, const Options& options) {
  std::size_t limit = options.memory_limit;
  if (limit == 0) limit = options.kernel.empty() ? outline.default_memory_limit : no_limit;
  if (limit < outline.kept_bytes) {
    throw Error(ErrorCode::too_large, concat("memory_limit is ", limit, " bytes, but the matrix's pattern takes ",
                                             outline.kept_bytes, "; raise it, or set borrow"));
  }
  return limit == no_limit ? no_limit : limit - outline.kept_bytes;
}

[[noreturn]] void refuse_kernel_name(const Outline& outline, std::string_view name) {
  std::vector<std::string> names;
  names.reserve(outline.kernels.size());
  for (const KernelInfo& kernel : outline.kernels) names.emplace_back(kernel.name);
  throw Error(ErrorCode::invalid_argument,
              concat("no ", outline.operation, " kernel is called '", name, "'; there are ", join(names, ", ")));
}

}  // namespace

void Resources::require(std::size_t bytes) const {
  if (bytes <= memory) return;
  throw NotApplicable(concat("it needs ", bytes_text(static_cast<double>(bytes)), " and the memory limit leaves ",
                             bytes_text(static_cast<double>(memory))));
}

std::unique_ptr<Plan> Candidate::build(Problem& problem, double& setup_seconds) {
  check_interrupt();
  try {
    const Stopwatch watch;
    std::unique_ptr<Plan> plan = problem.build(index, resources);
    setup_seconds = watch.seconds();
    return plan;
  } catch (const NotApplicable& refusal) {
    declined = refusal.what();
    return nullptr;
  }
}

std::optional<Candidate> on_half_the_threads(const Candidate& candidate) {
  const int threads = candidate.threads / 2;
  if (threads < 2) return std::nullopt;
  Candidate half{{.kernel = candidate.kernel, .threads = threads},
                 candidate.index,
                 concat(candidate.kernel, "@", threads),
                 candidate.resources};
  half.resources.threads = threads;
  return half;
}

int checked_threads(const Options& options) {
  if (options.expected_calls < 1) {
    throw Error(ErrorCode::invalid_argument, concat("expected_calls is ", options.expected_calls, "; the least is 1"));
  }
  if (options.threads < 0 || options.threads > max_threads) {
    throw Error(ErrorCode::invalid_argument,
                concat("threads is ", options.threads, "; use 1 to ", max_threads, ", or 0 for the default"));
  }
  if (options.reproducible && options.effort == Effort::exhaustive) {
    throw Error(ErrorCode::invalid_argument, "a reproducible plan times nothing, so its effort cannot be exhaustive");
  }
  return options.threads > 0 ? options.threads : default_threads();
}

void require_cpu(Device device, std::string_view what) {
  if (device != Device::cpu) throw Error(ErrorCode::unsupported, concat(what, " runs only on the CPU"));
}

Machine machine_of(const Outline& outline, const Options& options) {
  return outline.gpu ? *outline.gpu : this_machine(checked_threads(options));
}

std::vector<Candidate> list_candidates(const Outline& outline, const Options& options) {
  const int limit = checked_threads(options);
  const bool forced = !options.kernel.empty();
  const bool exact = forced && options.threads > 0;
  const int many = exact ? limit : std::min(limit, useful_threads(outline.call_seconds));
  const std::size_t memory = memory_for_kernel(outline, options);

  std::vector<Candidate> candidates;
  candidates.reserve(2 * outline.kernels.size());
  for (std::size_t index = 0; index < outline.kernels.size(); ++index) {
    const KernelInfo& kernel = outline.kernels[index];
    if (forced ? kernel.name != options.kernel : kernel.needs_avx512 && instruction_set() != "avx512") continue;
    const auto add = [&](int threads, std::string_view suffix) {
      candidates.push_back({{.kernel = std::string(kernel.name), .threads = threads},
                            index,
                            concat(kernel.name, suffix),
                            {threads, memory, outline.borrow}});
      candidates.back().worth_timing = kernel.has_own_calls;
    };
    if (kernel.threading == Threading::serial) {
      add(1, "");
    } else if (many > 1 || (forced && kernel.threading == Threading::threaded)) {
      add(many, "");
    }
    if (kernel.threading == Threading::either && (many == 1 || !exact)) add(1, "@1");
  }
  if (candidates.empty()) refuse_kernel_name(outline, options.kernel);
  return candidates;
}

}  // namespace sparsewise::planner
