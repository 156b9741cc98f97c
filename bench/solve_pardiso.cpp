// usage: solve_pardiso JOB LIMIT [lagged]
// When values change it factors again on the same analysis; `lagged` first lets PARDISO iterate on the old factors.
#include <mkl_pardiso.h>

#include <array>
#include <complex>
#include <iostream>
#include <string>

#include "solve_job.hpp"

namespace sparsewise::bench {
namespace {

enum Phase { analyse_and_factor = 12, factor = 22, factor_and_solve = 23, substitute = 33 };
enum Type { positive_definite = 2, indefinite = -2, complex_symmetric = 6, unsymmetric = 11, complex_unsymmetric = 13 };

Type type_of(const SolveJob<double>& job) {
  return !job.symmetric ? unsymmetric : job.definite && !job.singular ? positive_definite : indefinite;
}

Type type_of(const SolveJob<std::complex<double>>& job) {
  return job.symmetric ? complex_symmetric : complex_unsymmetric;
}

template <class Value>
class Pardiso {
 public:
  /// Of a symmetric matrix it takes the upper triangle, with every diagonal entry stored.
  explicit Pardiso(const SolveJob<Value>& job) : job_(job), type_(type_of(job)), row_ptr_{0} {
    for (int row = 0; row < job.rows; ++row) {
      const auto add = [&](int column, int source) {
        col_idx_.push_back(column);
        sources_.push_back(source);
      };
      if (job.symmetric) add(row, -1);
      for (int entry = job.row_ptr[row]; entry < job.row_ptr[row + 1]; ++entry) {
        const int column = job.col_idx[entry];
        if (!job.symmetric || column > row) add(column, entry);
        if (job.symmetric && column == row) sources_.back() = entry;
      }
      row_ptr_.push_back(static_cast<int>(col_idx_.size()));
    }
    values_.resize(sources_.size());
    pardisoinit(&handle_, &type_, settings_.data());
    settings_[1] = 3;   // Threaded nested dissection.
    settings_[7] = 0;   // Refinement only after perturbed pivots.
    settings_[17] = 0;  // No statistics.
    settings_[34] = 1;  // Indices start at 0.
    if (type_ == indefinite && !job.definite) {
      settings_[7] = 2;  // A saddle point needs refinement, scaling and matching.
      settings_[10] = settings_[12] = 1;
    }
  }

  void take_values(int step) {
    for (std::size_t entry = 0; entry < values_.size(); ++entry)
      values_[entry] = sources_[entry] < 0 ? 0 : job_.value(step, sources_[entry]);
  }

  /// To 1e-9, since it judges by the correction and not by the residual.
  void iterate_on_old_factors() { settings_[3] = job_.symmetric ? 92 : 91; }

  void run(int phase, Value* b = nullptr, Value* x = nullptr) {
    const int one = 1;
    const int silent = 0;
    int error = 0;
    pardiso(&handle_, &one, &one, &type_, &phase, &job_.rows, values_.data(), row_ptr_.data(), col_idx_.data(), nullptr,
            &one, settings_.data(), &silent, b, x, &error);
    if (error != 0) throw std::runtime_error("PARDISO failed with " + std::to_string(error));
  }

 private:
  const SolveJob<Value>& job_;
  int type_;
  std::vector<int> row_ptr_;
  std::vector<int> col_idx_;
  std::vector<int> sources_;
  std::vector<Value> values_;
  std::array<void*, 64> handle_{};
  std::array<int, 64> settings_{};
};

template <class Value>
void race(SolveJob<Value> job, StepClock clock, bool lagged) {
  Pardiso<Value> solver(job);
  std::vector<Value> x(job.rows);
  for (int step = 0; step < job.steps; ++step) {
    if (step == 0 || job.changes()) solver.take_values(step);
    const bool iterates = step > 0 && job.changes() && lagged;
    if (iterates) solver.iterate_on_old_factors();
    const double seconds = clock.time(job.weight(step), [&] {
      if (step == 0) solver.run(analyse_and_factor);
      if (step > 0 && job.changes() && !lagged) solver.run(factor);
      solver.run(iterates ? factor_and_solve : substitute, job.right_side(step).data(), x.data());
    });
    job.write_solution(step, x);
    print_step(seconds, 1);
  }
}

}  // namespace
}  // namespace sparsewise::bench

int main(int count, char** arguments) try {
  using namespace sparsewise::bench;
  if (count < 3) throw std::runtime_error("usage: solve_pardiso JOB LIMIT [lagged]");
  const StepClock clock(std::stod(arguments[2]));
  if (is_complex_job(arguments[1])) {
    race(SolveJob<std::complex<double>>(arguments[1]), clock, count > 3);
  } else {
    race(SolveJob<double>(arguments[1]), clock, count > 3);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
