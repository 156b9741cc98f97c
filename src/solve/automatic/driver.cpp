// The driver's set-ups, and its care of them between solves. pursuit.cpp has the solves.
#include "solve/automatic/driver.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace sparsewise::solvers {
namespace {

constexpr std::size_t attempts_kept = 32;
// Between solves, a method gives way only to one that promises to take at most this share of its time.
constexpr double replacing_share = 0.6;
// What new values cost another method for each update, as a share of its set-up.
constexpr double refresh_share = 0.35;

// Such a failure says that a method does not suit the matrix, and nothing about the others.
bool is_refusal(const Error& error) {
  return error.code() == ErrorCode::not_applicable || error.code() == ErrorCode::invalid_matrix ||
         error.code() == ErrorCode::too_large;
}

}  // namespace

template <Scalar V>
Driver<V>::Driver(std::unique_ptr<System> system, const Stopwatch& started, double most_seconds)
    : system_(std::move(system)), ranking_(*system_) {
  report_.analysis_seconds = started.seconds();
  if (system_->pattern().rows == 0) return;
  const auto solves = static_cast<double>(solves_ahead());
  const std::optional<Ranking::Choice> first = ranking_.first(solves);
  const bool is_open = system_->options().method.empty();
  if (first && (!is_open || first->method != ranking_.best(solves)->method)) {
    set_up(first->method, most_seconds, ranking_.reason());
  }
  if (!active_ && is_open) set_up_best(solves, ranking_.reason());
}

// Once the expected solves are used up, as many again are expected as there have been.
template <Scalar V>
std::int64_t Driver<V>::solves_ahead() const {
  constexpr std::int64_t most = 1'000'000;  // More would change no choice, and could overflow a count of calls.
  const std::int64_t left = system_->options().expected_solves - report_.solves;
  return std::clamp<std::int64_t>(left > 0 ? left : report_.solves, 1, most);
}

// The method in use stays if the new one declines.
template <Scalar V>
bool Driver<V>::set_up(std::size_t method, double most_seconds, std::string_view why) {
  const SolverOptions& options = system_->options();
  if (active_ && options.memory_limit > 0) drop("left for another method");
  const Stopwatch watch;
  std::unique_ptr<Attempt<V>> attempt;
  try {
    attempt = std::make_unique<Attempt<V>>(*system_, strategies()[method], solves_ahead(), most_seconds);
  } catch (const direct::TooMuchWork& refusal) {
    if (!options.method.empty()) throw;
    // The margin keeps it from being taken for the best again.
    ranking_.learn_setup(method, 1.01 * factorisation_seconds(refusal.work(), system_->threads()));
  } catch (const Error& error) {
    if (!options.method.empty() || !is_refusal(error)) throw;
    ranking_.rule_out(method, error.what());
  }
  const double seconds = watch.seconds();
  report_.setup_seconds += seconds;
  if (!attempt) return false;

  if (active_) drop("left for another method");
  const double cost = attempt->setup_cost(seconds);
  ranking_.learn_setup(method, cost);
  active_ = {method, std::move(attempt), Upkeep(cost)};
  if (report_.attempts.size() == attempts_kept) report_.attempts.erase(report_.attempts.begin());
  report_.attempts.push_back({.method = std::string(strategies()[method].name), .setup_seconds = seconds});
  report_.reason = why;
  return true;
}

template <Scalar V>
bool Driver<V>::set_up_best(double solves, std::string_view why) {
  while (const std::optional<Ranking::Choice> choice = ranking_.best(solves)) {
    if (active_ && active_->method == choice->method) return true;
    const std::optional<Ranking::Choice> rival = ranking_.best(solves, choice->method);
    const double lead = rival ? rival->seconds - solves * ranking_.expected(choice->method).apply : HUGE_VAL;
    if (set_up(choice->method, lead, why)) return true;
    why = "it is expected to be the fastest of the methods that take this matrix";
  }
  return false;
}

template <Scalar V>
void Driver<V>::drop(const std::string& outcome) {
  report_.attempts.back().details = active_->attempt->details();
  report_.attempts.back().outcome = outcome;
  active_.reset();
}

// A change that fails or is interrupted may leave the set-up half done, so that is dropped.
template <Scalar V>
bool Driver<V>::change_set_up(const std::function<bool(Attempt<V>&)>& change) {
  const Stopwatch watch;
  try {
    const bool changed = change(*active_->attempt);
    report_.attempts.back().setup_seconds += watch.seconds();
    report_.setup_seconds += watch.seconds();
    return changed;
  } catch (const Error& error) {
    drop(error.what());
    if (!is_refusal(error)) throw;
    return false;
  } catch (...) {
    drop("interrupted");
    throw;
  }
}

template <Scalar V>
void Driver<V>::refresh() {
  const Stopwatch watch;
  if (!change_set_up([](Attempt<V>& attempt) { return attempt.refresh(), true; })) return;
  const double cost = active_->attempt->setup_cost(watch.seconds());
  active_->upkeep.note_refresh(cost);
  ++report_.attempts.back().refreshes;
}

template <Scalar V>
void Driver<V>::follow_new_values(const Properties& before) {
  ++updates_;
  ranking_.forgive();
  const bool is_same = is_same_kind(before, system_->properties());
  if (active_) active_->upkeep.note_update();
  if (active_ && is_same) change_set_up([](Attempt<V>& attempt) { return attempt.take_new_values(), true; });
  if (is_same) return;
  if (active_) drop("left, as new values changed the kind of matrix");
  ranking_ = Ranking(*system_);
}

template <Scalar V>
void Driver<V>::reconsider() {
  const auto ahead = static_cast<double>(solves_ahead());
  const std::optional<Ranking::Choice> rival = ranking_.best(ahead, active_->method);
  if (!rival || !ranking_.has_prediction(rival->method)) return;
  const double updates = ahead * std::min(static_cast<double>(updates_) / static_cast<double>(report_.solves), 1.0);
  const double leaving = rival->seconds + updates * refresh_share * ranking_.expected(rival->method).setup;
  // The lesser of two solves, so that one slow moment on a busy machine changes nothing.
  const double staying =
      ahead * std::ranges::min(active_->latest_costs) + updates * active_->upkeep.seconds_per_update();
  if (leaving < replacing_share * staying) {
    set_up(rival->method, staying, "it promises to be faster over the solves that seem to lie ahead");
  }
}

template <Scalar V>
void Driver<V>::keep_up() {
  if (active_ && report_.solves > 0) reconsider();
  if (!active_) return;
  active_->attempt->expect(solves_ahead());
  if (!active_->attempt->is_stale()) return;
  const Upkeep::Step step = active_->upkeep.next_step();
  if (step == Upkeep::Step::refresh) refresh();
  if (step == Upkeep::Step::rebuild) drop("rebuilt, as refreshing no longer kept the iterations few");
}

template <Scalar V>
const SolverReport& Driver<V>::report() {
  report_.findings = system_->findings();
  report_.candidates = ranking_.candidates(static_cast<double>(system_->options().expected_solves));
  report_.method = report_.attempts.empty() ? "" : report_.attempts.back().method;
  report_.bytes = system_->matrix<V>().bytes() + (active_ ? active_->attempt->bytes() : 0);
  if (active_) report_.attempts.back().details = active_->attempt->details();
  return report_;
}

SW_INSTANTIATE_CLASS(SW_SOLVER_TYPES, Driver);

}  // namespace sparsewise::solvers
