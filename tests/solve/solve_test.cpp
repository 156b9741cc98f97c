// Factors against their defining equations, and solvers against residuals that are computed here.
#include <gmock/gmock.h>

#include <cmath>
#include <sparsewise/sparsewise.hpp>

#include "generate/generate.hpp"
#include "matrix/convert.hpp"
#include "solve/incomplete.hpp"
#include "solve/upgrade.hpp"
#include "support/instruction_sets.hpp"
#include "support/matrices.hpp"

namespace sparsewise::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Vector = std::vector<double>;
using Dense = std::vector<Vector>;

constexpr Preconditioning all_kinds[] = {Preconditioning::none, Preconditioning::jacobi, Preconditioning::ilu0,
                                         Preconditioning::ic0};

Csr<double> generated(const std::string& recipe) { return convert<double, int>(generate(recipe)); }

Csr<double> sparse(const Dense& dense) {
  const int rows = static_cast<int>(dense.size());
  auto a = matrix_of<double, int>(shape_where(rows, rows, [&](int row, int col) { return dense[row][col] != 0; }));
  for (int row = 0; row < rows; ++row) {
    for (int k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) a.values[k] = dense[row][a.col_idx[k]];
  }
  return a;
}

// Positive definite, and yet its incomplete factors have a negative last pivot (Kershaw, 1978).
Csr<double> kershaw() { return sparse({{3, -2, 0, 2}, {-2, 3, -2, 0}, {0, -2, 3, -2}, {2, 0, -2, 3}}); }

template <class T, class I>
double residual_of(const Csr<T, I>& a, const std::vector<T>& b, const std::vector<T>& x) {
  long double residual = 0;
  long double size = 0;
  for (std::int64_t row = 0; row < a.rows; ++row) {
    long double sum = b[row];
    size += sum * sum;
    for (I k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) sum -= a.values[k] * 1.0L * x[a.col_idx[k]];
    residual += sum * sum;
  }
  return static_cast<double>(std::sqrt(residual / size));
}

SolveResult solve_from_zero(const Csr<double>& a, const Vector& b, const SolveOptions& options, bool symmetric = true) {
  Vector x(a.rows, 0.0);
  SolveResult result = symmetric ? pcg(a.view(), b, x, options) : bicgstab(a.view(), b, x, options);
  EXPECT_EQ(static_cast<bool>(result), result.residual <= options.rtol && result.scaled_residual <= options.rtol);
  if (std::isfinite(result.residual)) {
    EXPECT_NEAR(result.residual, residual_of(a, b, x), 1e-13 + 1e-9 * result.residual);
  }
  return result;
}

// A symmetric matrix, and ones that fail to be so only in a late row.
std::vector<Csr<double>> nearly_symmetric() {
  std::vector<Csr<double>> all{generated("mesh:rows=120"), generated("mesh:rows=120")};
  all[1].values[all[1].row_ptr[119]] *= 2;
  all.push_back(sparse({{4, 1, 0, 1}, {1, 4, 1, 0}, {0, 1, 4, 1}, {0, 0, 1, 4}}));
  all.push_back(sparse({{4, 1, 0, 0}, {1, 4, 1, 0}, {0, 1, 4, 1}, {1, 0, 1, 4}}));
  return all;
}

TEST(Factors, TheirProductEqualsTheMatrixOnItsPattern) {
  std::vector<std::pair<Csr<double>, bool>> cases{{generated("mesh:rows=120"), true},
                                                  {generated("mesh:rows=120,symmetric=no"), false}};
  for (const Csr<double>& a : nearly_symmetric()) cases.emplace_back(a, false);
  for (const auto& [a, cholesky] : cases) {
    const TriangleIndex index({a.rows, a.cols, a.row_ptr.data(), a.col_idx.data()}, true, false);
    Vector factor(a.values.size());
    const TriangleMatrix<double> triangle{index.pattern(), a.values.data()};
    ASSERT_EQ(cholesky ? solvers::factor_ic0(triangle, 0.25, factor.data())
                       : solvers::factor_ilu0(triangle, 0.25, factor.data()),
              a.rows);
    Dense lower(a.rows, Vector(a.rows));
    Dense upper = lower;
    for (int row = 0; row < a.rows; ++row) {
      lower[row][row] = 1;
      for (int k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) {
        const int col = a.col_idx[k];
        if (!cholesky) (col < row ? lower : upper)[row][col] = factor[k];
        if (cholesky && col <= row) lower[row][col] = upper[col][row] = factor[k];
      }
    }
    for (int row = 0; row < a.rows; ++row) {
      for (int k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) {
        double sum = 0;
        for (int inner = 0; inner < a.rows; ++inner) sum += lower[row][inner] * upper[inner][a.col_idx[k]];
        ASSERT_NEAR(sum, a.values[k] * (a.col_idx[k] == row ? 1.25 : 1), 1e-11);
      }
    }
  }
}

TEST(Factors, OnABandTheyAreExactAndFollowNewValues) {
  const Csr<double> first = generated("banded:rows=3000,bandwidth=6");
  const Csr<double> second = generated("banded:rows=3000,bandwidth=6,seed=1");
  const auto b = small_integers<Vector>(3000, 1);
  for (const Preconditioning kind : {Preconditioning::ilu0, Preconditioning::ic0}) {
    for (const std::string& kernel : kernels("trsv")) {
      Preconditioner<double> inverse(first.view(), kind, {}, {.kernel = kernel});
      Vector x = b;
      inverse.apply(x, x);
      EXPECT_LT(residual_of(first, b, x), 1e-10);
      inverse.update_values(second.values);
      EXPECT_THROW(inverse.update_values(Vector(second.values.size(), 0.0)), Error);
      std::ranges::fill(x, 0);
      EXPECT_EQ(pcg(second.view(), inverse, b, x).iterations, 1);
    }
  }
}

TEST(Factors, ABadPivotNamesItsRowAndAShiftMendsIt) {
  const Vector b{1, 2, 3, 4};
  const auto solving = [&](const Csr<double>& a, Preconditioning kind) {
    return [=] { solve_from_zero(a, Vector(a.rows, 1.0), {.preconditioner = kind}); };
  };
  EXPECT_THAT(solving(kershaw(), Preconditioning::ic0),
              ThrowsMessage<Error>(AllOf(HasSubstr("row 3"), HasSubstr("shift"))));
  EXPECT_THAT(solving(sparse({{1, 1}, {1, 1}}), Preconditioning::ilu0), ThrowsMessage<Error>(HasSubstr("row 1")));
  EXPECT_THAT(solving(sparse({{1, 1}, {1, 0}}), Preconditioning::jacobi), ThrowsMessage<Error>(HasSubstr("row 1")));
  for (const Preconditioning kind : {Preconditioning::ilu0, Preconditioning::ic0}) {
    // The last pivot turns positive at a shift of 2 / sqrt(3) - 1, about 0.155.
    const SolveResult found = solve_from_zero(kershaw(), b, {.preconditioner = kind, .shift = {.automatic = true}});
    EXPECT_TRUE(found.converged);
    EXPECT_EQ(found.shift, 0.256);
    EXPECT_THAT(found.message, HasSubstr("shift of 0.256"));
    EXPECT_EQ(solve_from_zero(kershaw(), b, {.preconditioner = kind, .shift = {0.5}}).shift, 0.5);
  }
  EXPECT_THAT(solve_from_zero(kershaw(), b, {.max_iterations = 1}).message, HasSubstr("changes sign in row 3"));
}

TEST(Solvers, EachMethodAndPreconditionerMeetsTheTolerance) {
  const Csr<double> a = generated("stencil3d:rows=3375,coefficients=varying");
  const Csr<double> skewed = generated("mesh:rows=1501,symmetric=no");
  const auto single = convert<float, std::int64_t>(a);
  for_each_instruction_set([&] {
    std::vector<std::int64_t> iterations;
    for (const Preconditioning kind : all_kinds) {
      const SolveResult result = solve_from_zero(a, small_integers<Vector>(a.rows, 1), {.preconditioner = kind});
      EXPECT_TRUE(result.converged) << result.message;
      iterations.push_back(result.iterations);
      const Csr<double>& general = kind == Preconditioning::ic0 ? a : skewed;
      EXPECT_TRUE(solve_from_zero(general, Vector(general.rows, 1.0), {.preconditioner = kind}, false).converged);
      const auto b = small_integers<std::vector<float>>(a.rows, 1);
      std::vector<float> x(a.rows);
      EXPECT_TRUE(pcg(single.view(), b, x, {.preconditioner = kind, .rtol = 1e-4}).converged);
      EXPECT_LT(residual_of(single, b, x), 1.1e-4);
    }
    EXPECT_LT(iterations[2], iterations[1]);
    EXPECT_NEAR(iterations[2], iterations[3], 1) << "ILU(0) and IC(0) are one preconditioner here";
  });
}

TEST(Solvers, ConjugateGradientsTakeAnIterationForEachDistinctEigenvalue) {
  Csr<double> a = generated("banded:rows=100,bandwidth=0");
  for (int row = 0; row < 100; ++row) a.values[row] = 1 + row % 5;
  EXPECT_EQ(solve_from_zero(a, Vector(100, 1.0), {.preconditioner = Preconditioning::none}).iterations, 5);
}

TEST(Solvers, EachFailureHasItsName) {
  const Csr<double> a = generated("stencil2d:rows=900");
  Vector b = small_integers<Vector>(900, 1);
  const SolveOptions bare{.preconditioner = Preconditioning::none};
  for (const bool symmetric : {true, false}) {
    const SolveResult limited = solve_from_zero(a, b, {.max_iterations = 4}, symmetric);
    EXPECT_EQ(limited.reason, StopReason::iteration_limit);
    EXPECT_EQ(limited.iterations, 4);
    for (const double rtol : {1e-19, 0.0}) {
      const SolveResult stuck = solve_from_zero(a, b, {.rtol = rtol}, symmetric);
      EXPECT_EQ(stuck.reason, StopReason::stagnation);
      EXPECT_LT(stuck.residual, 1e-13);
      EXPECT_LT(stuck.iterations, 600);
    }
    Csr<double> spoilt = a;
    spoilt.values[77] = NAN;
    EXPECT_EQ(solve_from_zero(spoilt, b, {}, symmetric).reason, StopReason::not_finite);
    EXPECT_EQ(solve_from_zero(a, Vector(900, INFINITY), {}, symmetric).reason, StopReason::not_finite);
  }
  EXPECT_EQ(solve_from_zero(sparse({{1, 2}, {2, 1}}), {1, -1}, bare).reason, StopReason::indefinite);
  EXPECT_EQ(solve_from_zero(sparse({{0, 1}, {-1, 0}}), {1, 1}, bare, false).reason, StopReason::breakdown);
  EXPECT_EQ(name_of(StopReason::not_finite), "not_finite");
}

TEST(Solvers, AZeroRightHandSideGivesZeroAndAGoodGuessIsKept) {
  const Csr<double> a = sparse({{2, 1}, {1, 2}});
  Vector x{5, NAN};
  const SolveResult zero = pcg(a.view(), Vector{0, 0}, x);
  EXPECT_TRUE(zero.converged && zero.iterations == 0 && zero.residual == 0 && x == (Vector{0, 0}));
  x = {1, 1};
  const SolveResult known = bicgstab(a.view(), Vector{3, 3}, x);
  EXPECT_TRUE(known.converged && known.iterations == 0 && x == (Vector{1, 1}));
  EXPECT_TRUE(pcg(Csr<double>{}.view(), {}, {}).converged);
}

TEST(Solvers, TheScaleOfTheRightHandSideDoesNotMatter) {
  const Csr<double> a = generated("stencil2d:rows=400");
  const std::int64_t usual = solve_from_zero(a, Vector(400, 1.0), {}).iterations;
  for (const double scale : {0x1p-900, 0x1p900})
    EXPECT_EQ(solve_from_zero(a, Vector(400, scale), {}).iterations, usual);
  EXPECT_FALSE(solve_from_zero(a, Vector(400, 1e308), {}).converged) << "the solution overflows";
}

// By each method, with each preconditioner, its own or a kept one.
template <class T>
std::vector<std::vector<T>> solutions_at_scale(int exponent) {
  auto a = convert<T, int>(generate("stencil2d:rows=400"));
  for (T& value : a.values) value = std::ldexp(value, exponent);
  const std::vector<T> b(400, std::ldexp(T{1}, exponent));
  std::vector<std::vector<T>> all;
  const auto fresh = [&]() -> std::vector<T>& { return all.emplace_back(400); };
  for (const Preconditioning kind : all_kinds) {
    const SolveOptions options{.preconditioner = kind, .rtol = 1e-4, .reproducible = true};
    const Preconditioner<T> kept(a.view(), kind, {}, {.kernel = "plain"});
    EXPECT_TRUE(pcg(a.view(), b, fresh(), options) && bicgstab(a.view(), b, fresh(), options));
    EXPECT_TRUE(pcg(a.view(), kept, b, fresh(), options) && bicgstab(a.view(), kept, b, fresh(), options));
  }
  return all;
}

template <class T>
void expect_scale_not_to_matter(int exponent) {
  EXPECT_TRUE(solutions_at_scale<T>(exponent) == solutions_at_scale<T>(0)) << exponent;
}

TEST(Solvers, TheScaleOfTheMatrixChangesNoBit) {
  for (const int exponent : {-110, 14, 110}) expect_scale_not_to_matter<float>(exponent);
  for (const int exponent : {-1000, 100, 1000}) expect_scale_not_to_matter<double>(exponent);
}

TEST(Solvers, ConjugateGradientsThatFailNameAnUnsymmetricMatrix) {
  const SolveOptions bare{.preconditioner = Preconditioning::none, .max_iterations = 60};
  EXPECT_THAT(solve_from_zero(sparse({{1, 0, 0}, {0, 1, 5}, {0, -5, 1}}), {1, 1, 1}, bare).message,
              HasSubstr("not symmetric in row 1"));
  EXPECT_THAT(solve_from_zero(sparse({{1, 2}, {2, 1}}), {1, -1}, bare).message, Not(HasSubstr("symmetric")));
}

TEST(Solvers, BadArgumentsAreRefused) {
  const Csr<double> a = sparse({{2, 1}, {1, 2}});
  Vector x(2);
  for (const SolveOptions& options : {SolveOptions{.shift = {-1}}, SolveOptions{.rtol = NAN},
                                      SolveOptions{.max_iterations = -1}, SolveOptions{.threads = -1}}) {
    EXPECT_THROW(pcg(a.view(), Vector{1, 1}, x, options), Error);
  }
  EXPECT_THAT([&] { pcg(a.view(), Vector{1}, x); }, ThrowsMessage<Error>(HasSubstr("b has 1")));
  const Preconditioner<double> other(kershaw().view(), Preconditioning::jacobi);
  EXPECT_THAT([&] { pcg(a.view(), other, Vector{1, 1}, x); }, ThrowsMessage<Error>(HasSubstr("4 rows")));
}

TEST(Upgrades, ALongSolveLeavesThePlainKernelsAndAShortOneDoesNot) {
  const Csr<double> a = generated("stencil2d:rows=90000");
  const auto b = small_integers<Vector>(a.rows, 1);
  EXPECT_EQ(solve_from_zero(a, b, {.max_iterations = 8}).kernels, "product csr, forward plain, backward plain");
  std::int64_t reported = 0;
  const SolveOptions options{
      .threads = 2, .reproducible = true, .progress = [&](std::int64_t done, double) { reported = done; }};
  const SolveResult result = solve_from_zero(a, b, options);
  EXPECT_TRUE(result.converged);
  EXPECT_EQ(reported, result.iterations);
  EXPECT_THAT(result.kernels, Not(HasSubstr("plain")));
  EXPECT_EQ(solve_from_zero(a, b, options).residual, result.residual);
}

TEST(Upgrades, TheEstimateFollowsTheResidualsFall) {
  EXPECT_EQ(solvers::iterations_left(Vector{1, 0.5, 1e-2, 1e-3, 1e-4}, 1e-8), 4);
  EXPECT_EQ(solvers::iterations_left(Vector{1, 0.5}, 1e-8), 0);
  EXPECT_EQ(solvers::iterations_left(Vector(11, 1.0), 1e-8), 200);
  Report report{.candidates = {{.predicted = Cost{0, 2}}, {.predicted = Cost{100, 1}}}};
  EXPECT_FALSE(solvers::replanning_pays(report, 20, 100));
  EXPECT_TRUE(solvers::replanning_pays(report, 20, 200));
}

}  // namespace
}  // namespace sparsewise::test
