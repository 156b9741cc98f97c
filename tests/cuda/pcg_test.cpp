// Conjugate gradients on a GPU, against a residual computed here and against the CPU's separate code.
#include "cuda/device.hpp"
#include "generate/generate.hpp"
#include "matrix/convert.hpp"

namespace sparsewise::test {
namespace {

using testing::HasSubstr;

template <class T>
double residual_of(const Csr<T, int>& a, const Array<T>& b, const Array<T>& x) {
  long double residual = 0;
  long double size = 0;
  for (int row = 0; row < a.rows; ++row) {
    long double left = b[row];
    size += left * left;
    for (int k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) left -= a.values[k] * 1.0L * x[a.col_idx[k]];
    residual += left * left;
  }
  return static_cast<double>(std::sqrt(residual / size));
}

Csr<double> dense(const Array<double>& values) {
  const auto rows = static_cast<int>(std::sqrt(values.size()));
  auto a =
      matrix_of<double, int>(shape_where(rows, rows, [&](int row, int col) { return values[row * rows + col] != 0; }));
  std::ranges::copy_if(values, a.values.begin(), [](double value) { return value != 0; });
  return a;
}

SolveResult from_zero(const Csr<double>& a, const Array<double>& b, SolveOptions options) {
  options.device = Device::cuda;
  options.reproducible = true;
  Array<double> x(a.rows, 0);
  return pcg(a.view(), b, x, options);
}

TEST(GpuPcg, TakesTheStepsOfTheCpu) {
  const auto a = convert<double, int>(generate("mesh:rows=150"));
  const auto b = small_integers<Array<double>>(a.rows, 1);
  for (const Preconditioning kind : {Preconditioning::none, Preconditioning::jacobi, Preconditioning::ilu0}) {
    std::vector<double> residuals[2];
    for (const Device device : {Device::cpu, Device::cuda}) {
      const auto note = [&](std::int64_t, double residual) { residuals[static_cast<int>(device)].push_back(residual); };
      Array<double> x(a.rows, 0.25);
      const SolveResult result = pcg(a.view(), b, x, {.preconditioner = kind, .progress = note, .device = device});
      ASSERT_TRUE(result.converged) << result.message;
      EXPECT_NEAR(result.residual, residual_of(a, b, x), 1e-13);
    }
    EXPECT_NEAR(residuals[1].size(), residuals[0].size(), 2);
    for (int step = 0; step < 10; ++step) EXPECT_NEAR(residuals[1][step] / residuals[0][step], 1, 1e-6);
  }
}

TEST(GpuPcg, TakesDeviceArraysOfAnyScale) {
  const auto a = convert<float, int>(generate("stencil2d:rows=100"));
  Array<float> b = small_integers<Array<float>>(a.rows, 1);
  for (float& element : b) element *= 1e30F;
  const auto x = cuda::Buffer<float>::zeros(cuda::Stream(), a.rows);
  EXPECT_TRUE(pcg(DeviceCsr(a).view, to_device(b).span(), x.span(), {.rtol = 1e-4, .device = Device::cuda}).converged);
  EXPECT_LE(residual_of(a, b, to_host(x)), 1e-4);
}

TEST(GpuPcg, PenaltyRowsHideNoOthers) {
  auto a = convert<double, int>(generate("stencil2d:rows=100"));
  Array<double> b(a.rows, 1);
  a.values[0] = b[0] = 1e30;
  Array<double> expected(a.rows, 0);
  ASSERT_TRUE(pcg(a.view(), b, expected, {.rtol = 1e-12}).converged);
  Array<double> x(a.rows, 0);
  const SolveResult result = pcg(a.view(), b, x, {Preconditioning::jacobi, {}, {}, 100, 0, true, {}, Device::cuda});
  EXPECT_TRUE(result.converged) << result.message;
  EXPECT_LE(result.scaled_residual, 1e-8);
  EXPECT_THAT(x, testing::Pointwise(testing::DoubleNear(1e-6), expected));
}

TEST(GpuPcg, SinglePrecisionConvergesByDefaultAtAnyScale) {
  std::vector<std::int64_t> iterations;
  for (const float scale : {1.0F, 0x1p100F, 0x1p-100F}) {
    auto a = convert<float, int>(generate("stencil2d:rows=64"));
    for (float& value : a.values) value *= scale;
    const Array<float> b(a.rows, 1);
    Array<float> x(a.rows, 0);
    const SolveResult result =
        pcg(a.view(), b, x, {.preconditioner = Preconditioning::none, .reproducible = true, .device = Device::cuda});
    EXPECT_TRUE(result.converged) << result.message;
    EXPECT_LE(residual_of(a, b, x), 1e-5);
    iterations.push_back(result.iterations);
  }
  EXPECT_THAT(iterations, testing::Each(iterations[0]));
}

TEST(GpuPcg, SolvesAConsistentNeumannProblem) {
  EXPECT_TRUE(from_zero(dense({1, -1, 0, -1, 2, -1, 0, -1, 1}), {1, 0, -1}, {}).converged);
}

TEST(GpuPcg, TheDefaultIsJacobiWhereThatConvergesAndElseIlu) {
  const auto a = convert<double, int>(generate("stencil2d:rows=100"));
  const auto b = small_integers<Array<double>>(a.rows, 1);
  const auto solve = [&](Preconditioning kind, std::int64_t most_iterations) {
    Array<double> x(a.rows, 0.5);
    const SolveResult result =
        pcg(a.view(), b, x,
            {.preconditioner = kind, .max_iterations = most_iterations, .reproducible = true, .device = Device::cuda});
    EXPECT_TRUE(result.converged) << result.message;
    return std::pair(result.iterations, x);
  };
  const auto jacobi = solve(Preconditioning::jacobi, 100);
  const auto ilu = solve(Preconditioning::ilu0, 100);
  ASSERT_LT(ilu.first, jacobi.first);
  EXPECT_EQ(solve(Preconditioning::automatic, 100), jacobi);
  EXPECT_EQ(solve(Preconditioning::automatic, ilu.first), solve(Preconditioning::ilu0, ilu.first));

  std::int64_t calls = 0;
  const SolveResult watched = from_zero(a, b, {.progress = [&](std::int64_t, double) { ++calls; }});
  EXPECT_THAT(watched.kernels, HasSubstr("jacobi"));
  EXPECT_EQ(calls, watched.iterations);
}

TEST(GpuPcg, EachEndHasItsName) {
  const auto a = convert<double, int>(generate("stencil2d:rows=100"));
  const SolveResult limited = from_zero(a, Array<double>(a.rows, 1), {.max_iterations = 3});
  EXPECT_EQ(limited.reason, StopReason::iteration_limit);
  EXPECT_EQ(limited.iterations, 3);
  EXPECT_EQ(from_zero(a, Array<double>(a.rows, 0), {}).reason, StopReason::converged);
  EXPECT_EQ(from_zero(a, Array<double>(a.rows, NAN), {}).reason, StopReason::not_finite);
  EXPECT_EQ(from_zero(dense({1, 0, 0, -2}), {1, 1}, {.preconditioner = Preconditioning::none}).reason,
            StopReason::indefinite);
}

TEST(GpuPcg, ABadPivotNamesItsRowAndAShiftMendsIt) {
  EXPECT_THAT(
      [] {
        from_zero(dense({1, 1, 1, 1}), {1, 2}, {});
      },
      testing::ThrowsMessage<Error>(testing::AllOf(HasSubstr("row 1"), HasSubstr("pivot 0"))));
  EXPECT_THAT([] { from_zero(dense({1, 1, 1, 0}), {1, 2}, {}); }, testing::ThrowsMessage<Error>(HasSubstr("missing")));
  // Positive definite, and yet its incomplete factors have a negative last pivot (Kershaw, 1978).
  const Csr<double> kershaw = dense({3, -2, 0, 2, -2, 3, -2, 0, 0, -2, 3, -2, 2, 0, -2, 3});
  const Array<double> b{1, 2, 3, 4};
  Array<double> x(4, 0);
  const SolveResult shifted = from_zero(kershaw, b, {.shift = {.automatic = true}});
  EXPECT_TRUE(shifted.converged);
  EXPECT_GT(shifted.shift, 0);
  EXPECT_EQ(shifted.shift, pcg(kershaw.view(), b, x, {.shift = {.automatic = true}}).shift);
}

}  // namespace
}  // namespace sparsewise::test
