// usage: solve_amgcl JOB LIMIT [lagged]
// Smoothed aggregation with SPAI0 and float levels. The headers are those of pyamgcl 1.0.0 (2017), the last package.

// The linter runs without the peers.
#if __has_include(<amgcl/amg.hpp>)
#include <amgcl/amg.hpp>
#include <amgcl/backend/builtin.hpp>
#include <amgcl/coarsening/smoothed_aggregation.hpp>
#include <amgcl/relaxation/spai0.hpp>
#include <amgcl/solver/bicgstab.hpp>
#include <amgcl/solver/cg.hpp>
#include <iostream>
#include <optional>

#include "solve_job.hpp"

namespace sparsewise::bench {
namespace {

using Doubles = amgcl::backend::builtin<double>;
using Floats = amgcl::backend::builtin<float>;

/// This release cannot mix precisions by itself.
class FloatCycle {
 public:
  template <class Matrix>
  FloatCycle(const Matrix& a, std::size_t rows) : levels_(a), in_(rows), out_(rows) {}

  template <class In, class Out>
  void apply(const In& in, Out& out) const {
    const auto rows = static_cast<std::int64_t>(in_.size());
#pragma omp parallel for
    for (std::int64_t row = 0; row < rows; ++row) in_[row] = static_cast<float>(in[row]);
    levels_.apply(in_, out_);
#pragma omp parallel for
    for (std::int64_t row = 0; row < rows; ++row) out[row] = out_[row];
  }

 private:
  amgcl::amg<Floats, amgcl::coarsening::smoothed_aggregation, amgcl::relaxation::spai0> levels_;
  mutable Floats::vector in_;
  mutable Floats::vector out_;
};

template <class Krylov>
void race(SolveJob<> job, StepClock clock, bool lagged) {
  typename Krylov::params settings;
  settings.tol = rtol;
  settings.maxiter = 100'000;
  const Krylov krylov(job.rows, settings);
  Doubles::matrix a(job.rows, job.rows, job.row_ptr, job.col_idx, job.values);
  std::optional<FloatCycle> cycle;
  for (int step = 0; step < job.steps; ++step) {
    for (std::size_t entry = 0; entry < a.nnz; ++entry) a.val[entry] = job.value(step, entry);
    const std::vector<double> b(job.right_side(step).begin(), job.right_side(step).end());
    std::vector<double> x(job.rows);
    std::int64_t iterations = 0;
    const double seconds = clock.time(job.weight(step), [&] {
      if (step == 0 || (job.changes() && !lagged)) cycle.emplace(a, job.rows);
      iterations = boost::get<0>(krylov(a, *cycle, b, x));
    });
    job.write_solution(step, x);
    print_step(seconds, iterations);
  }
}

}  // namespace
}  // namespace sparsewise::bench

int main(int count, char** arguments) try {
  using namespace sparsewise::bench;
  if (count < 3) throw std::runtime_error("usage: solve_amgcl JOB LIMIT [lagged]");
  SolveJob<> job(arguments[1]);
  const auto run = job.definite ? race<amgcl::solver::cg<Doubles>> : race<amgcl::solver::bicgstab<Doubles>>;
  run(std::move(job), StepClock(std::stod(arguments[2])), count > 3);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
#endif
