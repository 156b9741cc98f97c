// Worker threads that a call can do without. docs/results/threads.md compares them with other pools.
//
// A call offers member k of its job to worker k, runs member 0 itself, and then takes back every offer that is still
// open. It therefore waits only for members that are running, never for a thread that is asleep or has no core.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <utility>

namespace sparsewise {

class Interruptible;

/// It belongs to one calling thread, and keeps its workers until it ends.
class Team {
 public:
  struct Job {
    void (*body)(const void* context, int member, int members) = nullptr;
    const void* context = nullptr;
    Interruptible* scope = nullptr;
    int members = 0;

    /// Runs a member on the calling thread, and returns what it threw.
    [[nodiscard]] std::exception_ptr run(int member) const;
  };

  /// Each worker first calls `prepare(member)`. Unless it `lingers`, it sleeps as soon as it is idle.
  Team(std::function<void(int)> prepare, bool lingers) : prepare_(std::move(prepare)), lingers_(lingers) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// Starts workers until there are `threads` with the caller's. Returns how many of them the system allows.
  int grow(int threads);

  [[nodiscard]] int threads() const { return threads_; }

  /// Runs each member once, and returns the failure of the lowest. `grow` must have granted as many threads.
  [[nodiscard]] std::exception_ptr run(const Job& job);

  /// Whether workers have missed the last few calls, or have lost their cores since this was last asked.
  [[nodiscard]] bool lacks_cores();

  /// For the child of a fork, in which the workers do not exist.
  void forget_workers();

 private:
  struct Seat;

  bool start_worker();
  void offer(const Job& job);
  std::exception_ptr collect(int members);
  void serve(Seat& own);
  bool await_offer(Seat& own);

  std::function<void(int)> prepare_;
  bool lingers_;
  Seat* seats_ = nullptr;  // By member. The first is unused.
  std::atomic<bool> ending_ = false;
  std::atomic<bool> has_lost_core_ = false;
  // Workers do not read these, so they may change in every call.
  alignas(64) int threads_ = 1;
  int missed_calls_ = 0;  // The last ones, in which the caller had to take over a member.
};

/// The default number of threads, or as many of them as the calling thread has started. For chores that start none.
int started_threads();

}  // namespace sparsewise
