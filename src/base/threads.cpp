#include "base/threads.hpp"

#include <omp.h>
#include <pthread.h>
#include <strings.h>

#include <chrono>
#include <cstdlib>
#include <exception>
#include <utility>

#include "base/interrupt.hpp"
#include "base/openmp_host.hpp"
#include "base/openmp_pool.hpp"
#include "base/places.hpp"
#include "base/system.hpp"
#include "base/team.hpp"

namespace sparsewise {
namespace {

const int threads_at_start = omp_get_max_threads();
const bool set_by_user = std::getenv("OMP_NUM_THREADS") != nullptr;
const int quota = cpu_quota().value_or(max_threads);

// A forked child is usually one of several, which have a core each.
thread_local bool was_forked = false;
// A worker, a caller while its team runs, and a thread whose team has ended.
thread_local bool works_alone = false;

// Affinity can change at any time, but asking takes a system call, which a small product would notice.
int processors() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point stale;
  thread_local int count = 1;
  if (const Clock::time_point now = Clock::now(); now >= stale) {
    count = omp_get_num_procs();
    stale = now + std::chrono::milliseconds(1);
  }
  return count;
}

// A count that the program has lowered, as threadpoolctl does, also binds the plans that it made earlier.
int allowed(int threads) {
  if (was_forked || works_alone || omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  const int now = omp_get_max_threads();
  return std::min({threads, omp_get_thread_limit(), now < threads_at_start ? now : threads});
}

bool wait_policy_is(const char* wanted) {
  const char* policy = std::getenv("OMP_WAIT_POLICY");
  return policy != nullptr && strcasecmp(policy, wanted) == 0;
}

// OpenMP's threads then never let go of their cores, so workers of our own would get none.
const bool always_on_openmp = wait_policy_is("active");
// They then never keep a core that they do not use.
bool never_on_openmp = wait_policy_is("passive");

thread_local OpenmpPool openmp_pool;
thread_local int openmp_hosts = 0;

// Every region has the size of the program's own: GCC's runtime ends the threads that a smaller one leaves out.
int openmp_threads_for(int members) {
  if (never_on_openmp) return 0;
  if (always_on_openmp) return std::max(members, default_threads());
  const bool is_wanted = openmp_pool.is_borrowed() || (openmp_hosts > 0 && has_run_openmp_region());
  if (!is_wanted || omp_get_level() > 0) return 0;
  return members <= omp_get_max_threads() ? omp_get_max_threads() : 0;
}

std::exception_ptr run_on_openmp(const Team::Job& job, int threads) {
  const auto run_alone = [](const void* context, int member, int /*members*/) {
    const bool was_alone = std::exchange(works_alone, true);
    const std::exception_ptr failure = static_cast<const Team::Job*>(context)->run(member);
    works_alone = was_alone;
    if (failure) std::rethrow_exception(failure);
  };
  return openmp_pool.run({run_alone, &job, job.scope, job.members}, threads);
}

thread_local Team* started_team = nullptr;

// Each calling thread has its own, so that callers never queue for workers.
struct OwnTeam {
  OwnTeam() { started_team = &team; }
  OwnTeam(const OwnTeam&) = delete;
  OwnTeam& operator=(const OwnTeam&) = delete;
  // Destructors that run later may still apply a plan.
  ~OwnTeam() {
    started_team = nullptr;
    works_alone = true;
  }

  Team team{[place = own_place()](int member) {
              works_alone = true;
              bind_to_place(member, place);
              omp_set_num_threads(1);  // For a BLAS on OpenMP, which cannot tell that it is called in parallel.
            },
            !wait_policy_is("passive")};
};

Team& own_team() {
  thread_local OwnTeam own;
  return own.team;
}

std::exception_ptr run_on_own_team(const Team::Job& job) {
  Team& team = own_team();
  std::exception_ptr failure = team.run(job);
  if (team.lacks_cores() && !never_on_openmp && !openmp_pool.is_borrowed()) openmp_pool.consider_borrowing();
  return failure;
}

[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
  was_forked = true;
  never_on_openmp = true;  // GCC's runtime would wait for ever for the threads that are gone.
  if (started_team != nullptr) started_team->forget_workers();
});

}  // namespace

int default_threads() {
  if (was_forked) return 1;
  const int wanted = std::min(omp_get_max_threads(), max_threads);
  // The quota is still 0 for a plan that is made before this file's own start-up.
  return set_by_user ? wanted : std::min({wanted, processors(), quota > 0 ? quota : wanted});
}

int started_threads() { return started_team != nullptr ? std::min(started_team->threads(), default_threads()) : 1; }

OpenmpHost::OpenmpHost() { ++openmp_hosts; }
OpenmpHost::~OpenmpHost() { --openmp_hosts; }

void allow_threads_after_fork() { was_forked = false; }

void run_team(int threads, void (*body)(const void*, int, int), const void* context) {
  threads = allowed(threads);
  const int openmp_threads = threads > 1 ? openmp_threads_for(threads) : 0;
  if (threads > 1 && openmp_threads == 0) threads = own_team().grow(threads);
  if (threads == 1) return body(context, 0, 1);
  const Team::Job job{body, context, Interruptible::current(), threads};
  works_alone = true;
  const std::exception_ptr failure = openmp_threads > 0 ? run_on_openmp(job, openmp_threads) : run_on_own_team(job);
  works_alone = false;
  // The lowest member has the earliest rows or lines, so a message names the first fault.
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sparsewise
