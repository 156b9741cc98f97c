// What stands behind a Solver: it sets up the most promising method, watches it, and changes it when that pays.
#pragma once

#include <array>
#include <memory>
#include <sparsewise/solver.hpp>

#include "base/stopwatch.hpp"
#include "solve/automatic/ranking.hpp"
#include "solve/automatic/search.hpp"
#include "solve/automatic/upkeep.hpp"

namespace sparsewise::solvers {

template <Scalar V>
class Driver {
 public:
  /// The first set-up is declined if it would factorise for over `most_seconds`. `started` runs from before the checks.
  Driver(std::unique_ptr<System> system, const Stopwatch& started, double most_seconds = HUGE_VAL);

  /// The vectors are finite and lie apart. Throws NotConverged.
  SolveResult solve(std::span<const V> b, std::span<V> x, double rtol);

  template <Scalar T>
  void update_values(std::span<const T> values) {
    const Stopwatch watch;
    const Properties before = system_->properties();
    system_->update_values(values);
    follow_new_values(before);
    report_.analysis_seconds += watch.seconds();
  }

  [[nodiscard]] const System& system() const { return *system_; }
  [[nodiscard]] const SolverReport& report();

 private:
  /// The method in use.
  struct Active {
    std::size_t method;
    std::unique_ptr<Attempt<V>> attempt;
    Upkeep upkeep;
    std::array<double, 2> latest_costs{};  // Of the last two solves.
  };

  enum class Stop { none, for_rival, for_refresh, no_progress };

  /// One stretch of iterations.
  struct Run {
    KrylovOutcome outcome{};
    Stop stop = Stop::none;
    double cost = 0;
    double cost_left = 0;  // By its trend, if it was stopped.
  };

  [[nodiscard]] std::int64_t solves_ahead() const;
  bool set_up(std::size_t method, double most_seconds, std::string_view why);
  bool set_up_best(double solves, std::string_view why);
  void drop(const std::string& outcome);
  bool change_set_up(const std::function<bool(Attempt<V>&)>& change);
  void refresh();
  void follow_new_values(const Properties& before);
  void reconsider();
  void keep_up();

  SolveResult pursue(Search<V>& search, double rtol);
  void require_consistent(Search<V>& search, double rtol);
  Run iterate(Search<V>& search, double rtol, double loosest);
  [[nodiscard]] Stop reason_to_stop(std::int64_t iterations, double spent, double left) const;
  void remedy(Search<V>& search, const Run& run);
  SolveResult finish(const Search<V>& search, const Run& run, Verdict verdict);
  [[noreturn]] void fail_as_singular(const Search<V>& search, const std::string& finding);
  [[noreturn]] void fail(const Search<V>& search, StopReason reason, const std::string& cause);

  std::unique_ptr<System> system_;
  Ranking ranking_;
  std::optional<Active> active_;
  std::int64_t updates_ = 0;
  SolverReport report_;  // Its last attempt is the active one, if there is one.
};

}  // namespace sparsewise::solvers
