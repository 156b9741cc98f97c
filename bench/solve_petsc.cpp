// usage: [mpiexec -n RANKS] solve_petsc JOB LIMIT PETSC_OPTIONS...
// A program built around PETSc has its matrix and vectors in PETSc's form already, so assembly is not timed.
#include <petscksp.h>

#include <iostream>
#include <string>

#include "solve_job.hpp"

namespace sparsewise::bench {
namespace {

void check(PetscErrorCode code) {
  if (code != 0) throw std::runtime_error("PETSc failed");
}

struct Rows {
  int first = 0;
  int count = 0;
};

Rows own_rows(const SolveJob<>& job) {
  int rank = 0;
  int ranks = 1;
  MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  const auto start = [&](std::int64_t part) {
    return static_cast<int>(job.rows / job.block_size * part / ranks) * job.block_size;
  };
  return {start(rank), start(rank + 1) - start(rank)};
}

Mat matrix_of(const SolveJob<>& job, Rows rows) {
  std::vector<int> row_ptr(&job.row_ptr[rows.first], &job.row_ptr[rows.first + rows.count] + 1);
  for (int& offset : row_ptr) offset -= job.row_ptr[rows.first];
  const int* columns = job.col_idx.data() + job.row_ptr[rows.first];
  Mat a = nullptr;
  check(MatCreate(PETSC_COMM_WORLD, &a));
  check(MatSetSizes(a, rows.count, rows.count, job.rows, job.rows));
  check(MatSetBlockSize(a, job.block_size));
  check(MatSetType(a, MATAIJ));
  // Each does nothing to a matrix of the other type.
  check(MatSeqAIJSetPreallocationCSR(a, row_ptr.data(), columns, nullptr));
  check(MatMPIAIJSetPreallocationCSR(a, row_ptr.data(), columns, nullptr));
  return a;
}

void take_values(const SolveJob<>& job, int step, Rows rows, Mat a) {
  std::vector<double> values;
  for (int row = rows.first; row < rows.first + rows.count; ++row) {
    values.clear();
    for (int entry = job.row_ptr[row]; entry < job.row_ptr[row + 1]; ++entry) values.push_back(job.value(step, entry));
    check(MatSetValues(a, 1, &row, static_cast<int>(values.size()), job.col_idx.data() + job.row_ptr[row],
                       values.data(), INSERT_VALUES));
  }
  check(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
  if (job.symmetric) check(MatSetOption(a, MAT_SYMMETRIC, PETSC_TRUE));
  if (job.definite) check(MatSetOption(a, MAT_SPD, PETSC_TRUE));
}

void declare_null_space(Mat a) {
  MatNullSpace constants = nullptr;
  check(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, &constants));
  check(MatSetNullSpace(a, constants));
  check(MatNullSpaceDestroy(&constants));
}

KSP solver_for(const SolveJob<>& job, Mat a) {
  constexpr int most_iterations = 100'000;
  KSP solver = nullptr;
  check(KSPCreate(PETSC_COMM_WORLD, &solver));
  check(KSPSetOperators(solver, a, a));
  check(KSPSetType(solver, job.definite ? KSPCG : KSPBCGS));
  check(KSPSetNormType(solver, KSP_NORM_UNPRECONDITIONED));
  check(KSPSetTolerances(solver, rtol, 0, 1e300, most_iterations));
  check(KSPSetFromOptions(solver));
  return solver;
}

void race(SolveJob<> job, StepClock clock) {
  const Rows rows = own_rows(job);
  Mat a = matrix_of(job, rows);
  if (job.singular) declare_null_space(a);
  KSP solver = solver_for(job, a);
  std::vector<double> x(rows.count);
  for (int step = 0; step < job.steps; ++step) {
    if (step == 0 || job.changes()) take_values(job, step, rows, a);
    Vec b = nullptr;
    Vec solution = nullptr;
    check(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, rows.count, job.rows, &job.right_side(step)[rows.first], &b));
    check(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, rows.count, job.rows, x.data(), &solution));
    MPI_Barrier(PETSC_COMM_WORLD);
    const double seconds = clock.time(job.weight(step), [&] { check(KSPSolve(solver, b, solution)); });
    PetscInt iterations = 0;
    check(KSPGetIterationNumber(solver, &iterations));
    job.write_solution(step, x, rows.first);
    if (rows.first == 0) print_step(seconds, iterations);
    for (Vec* vector : {&b, &solution}) check(VecDestroy(vector));
  }
  check(KSPDestroy(&solver));
  check(MatDestroy(&a));
}

}  // namespace
}  // namespace sparsewise::bench

int main(int count, char** arguments) try {
  using namespace sparsewise::bench;
  if (count < 3) throw std::runtime_error("usage: solve_petsc JOB LIMIT PETSC_OPTIONS...");
  check(PetscInitialize(&count, &arguments, nullptr, nullptr));
  race(SolveJob<>(arguments[1]), StepClock(std::stod(arguments[2])));
  return PetscFinalize();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
