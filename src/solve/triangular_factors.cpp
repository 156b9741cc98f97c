#include "solve/triangular_factors.hpp"

#include <utility>

#include "base/memory.hpp"
#include "base/text.hpp"
#include "base/value_types.hpp"
#include "ops/trsv/problem.hpp"
#include "solve/upgrade.hpp"

namespace sparsewise::solvers {
namespace {

// In the middle of a solve, such factors are packed once: the calls left are only an estimate, and a trial is dear.
constexpr std::int64_t least_untimed_nonzeros = 3'000'000;

Options options_for(const Setup& setup) {
  if (setup.kernel_options != nullptr) return *setup.kernel_options;
  return {.expected_calls = setup.expected_calls, .threads = setup.threads, .reproducible = setup.reproducible};
}

}  // namespace

template <Scalar T>
TriangularFactors<T>::TriangularFactors(const Setup& setup) : threads_(setup.threads), options_(options_for(setup)) {}

template <Scalar T>
void TriangularFactors<T>::plan_solves(const TrianglePattern& lower, const TrianglePattern& upper, Values values) {
  values_ = std::move(values);
  solves_[0].triangle = lower;
  solves_[1].triangle = upper;
  for (Solve& solve : solves_) plan(solve, options_.expected_calls, options_.effort);
}

template <Scalar T>
void TriangularFactors<T>::plan(Solve& solve, std::int64_t calls, Effort effort) {
  Options options = options_;
  options.expected_calls = solve.planned_calls = calls;
  options.effort = effort;
  trsv::Problem<T> problem(solve.matrix(values_), 0, true, options);
  solve.choice = planner::choose(problem, options);
}

template <Scalar T>
void TriangularFactors<T>::expect(std::int64_t calls) {
  const bool is_large = threads_ > 1 && std::ssize(values_.lower) >= least_untimed_nonzeros;
  for (Solve& solve : solves_) {
    if (!replanning_pays(solve.choice.report, solve.planned_calls, calls)) continue;
    plan(solve, calls, is_large ? Effort::predict : options_.effort);
  }
}

// A plan that keeps no bytes borrows the factor, and would take a copy of a new one.
template <Scalar T>
bool TriangularFactors<T>::has_room_for_copy(const Solve& solve) const {
  const Report& report = solve.choice.report;
  return report.bytes > 0 || !planner::copy_exceeds_limit(report, options_, bytes_of(values_.lower));
}

// All that can be refused or interrupted comes before anything changes.
template <Scalar T>
void TriangularFactors<T>::update_values(const Matrix<T>& a) {
  Values fresh = factorise(a);
  std::array<planner::Choice, 2> borrowing;
  for (std::size_t k = 0; k < solves_.size(); ++k) {
    if (has_room_for_copy(solves_[k])) continue;
    trsv::Problem<T> problem(solves_[k].matrix(fresh), 0, true, options_);
    borrowing[k] = planner::choose_again(problem, options_, solves_[k].choice);
  }
  values_ = std::move(fresh);
  for (std::size_t k = 0; k < solves_.size(); ++k) {
    if (borrowing[k].plan) {
      solves_[k].choice = std::move(borrowing[k]);
    } else {
      static_cast<trsv::Plan<T>&>(*solves_[k].choice.plan).update_values(solves_[k].matrix(values_));
    }
  }
}

template <Scalar T>
void TriangularFactors<T>::apply(std::span<const T> b, std::span<T> x) const {
  static_cast<const trsv::Plan<T>&>(*solves_[0].choice.plan).apply(b.data(), x.data());
  static_cast<const trsv::Plan<T>&>(*solves_[1].choice.plan).apply(x.data(), x.data());
}

template <Scalar T>
std::size_t TriangularFactors<T>::bytes() const {
  return bytes_of(values_.lower, values_.upper) + solves_[0].choice.plan->bytes() + solves_[1].choice.plan->bytes();
}

template <Scalar T>
std::string TriangularFactors<T>::kernels() const {
  return concat(", forward ", solves_[0].choice.report.kernel, ", backward ", solves_[1].choice.report.kernel);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, TriangularFactors);

}  // namespace sparsewise::solvers
