// Complex values through the interfaces for C and Eigen, against Eigen's dense arithmetic.
#include <gmock/gmock.h>
#include <sparsewise/sparsewise.h>

#include <Eigen/IterativeLinearSolvers>
#include <memory>
#include <sparsewise/eigen.hpp>

namespace sparsewise::test {
namespace {

using Eigen::MatrixXcd;
using Eigen::VectorXcd;
using Complex = std::complex<double>;
using Sparse = Eigen::SparseMatrix<Complex>;
using Handle = std::unique_ptr<sparsewise_matrix, decltype(&sparsewise_matrix_destroy)>;
using Plan = std::unique_ptr<sparsewise_plan, decltype(&sparsewise_plan_destroy)>;

constexpr int n = 30;

MatrixXcd band(Complex below, Complex diagonal, Complex above) {
  MatrixXcd a = MatrixXcd::Zero(n, n);
  for (int row = 0; row < n; ++row) {
    a(row, row) = diagonal + 0.1 * row;
    for (const int col : {row - 1, row - 4}) {
      if (col >= 0) std::tie(a(row, col), a(col, row)) = std::pair(below, above);
    }
  }
  return a;
}

MatrixXcd general() { return band({1, 0.5}, {6, 1}, {-0.5, 1}); }
MatrixXcd hermitian() { return band({1, 0.5}, 6, {1, -0.5}); }
MatrixXcd symmetric() { return band({1, 0.5}, {6, 1}, {1, 0.5}); }

template <class T>
Handle handle_of(const Eigen::SparseMatrix<T>& sparse, int flags) {
  const auto a = eigen::to_csr(sparse);
  sparsewise_matrix* handle = nullptr;
  EXPECT_EQ(sparsewise_matrix_create(&handle, n, n, a.row_ptr.data(), a.col_idx.data(), a.values.data(), flags),
            SPARSEWISE_OK);
  return {handle, sparsewise_matrix_destroy};
}

Handle handle_of(const MatrixXcd& a) { return handle_of<Complex>(a.sparseView(), SPARSEWISE_COMPLEX); }

template <class Make, class... Arguments>
Plan plan_by(Make make, const Handle& a, Arguments... arguments) {
  sparsewise_plan* plan = nullptr;
  EXPECT_EQ(make(&plan, a.get(), arguments..., nullptr), SPARSEWISE_OK) << sparsewise_last_error();
  return {plan, sparsewise_plan_destroy};
}

void expect_complex_calls(const Handle& a, int flags, const MatrixXcd& applied) {
  const Complex alpha(2, -1);
  const Complex beta(0, 3);
  const MatrixXcd x = MatrixXcd::Random(n, 2);
  MatrixXcd y = x;
  sparsewise_apply_complex(plan_by(sparsewise_plan_spmv, a, flags).get(), &alpha, x.data(), &beta, y.data());
  EXPECT_TRUE(y.col(0).isApprox(alpha * applied * x.col(0) + beta * x.col(0)));
  y = x;
  flags += SPARSEWISE_COLUMN_MAJOR;
  const Plan blocks = plan_by(sparsewise_plan_spmm, a, 2, flags);
  sparsewise_apply_block_complex(blocks.get(), 2, &alpha, x.data(), 0, &beta, y.data(), n);
  EXPECT_TRUE(y.isApprox(alpha * applied * x + beta * x));

  const Plan solve =
      plan_by(sparsewise_plan_trsv, a, flags + (flags == SPARSEWISE_COLUMN_MAJOR ? 0 : SPARSEWISE_UPPER));
  const MatrixXcd lower = applied.triangularView<Eigen::Lower>();
  sparsewise_solve_complex(solve.get(), x.data(), y.data());
  EXPECT_TRUE((lower * y.col(0)).isApprox(x.col(0)));
  sparsewise_solve_block_complex(solve.get(), 2, x.data(), 0, y.data(), 0);
  EXPECT_TRUE((lower * y).isApprox(x));
}

TEST(ComplexC, PlansTellTheTransposeFromTheConjugateTranspose) {
  const Handle a = handle_of(general());
  expect_complex_calls(a, 0, general());
  expect_complex_calls(a, SPARSEWISE_TRANSPOSE, general().transpose());
  expect_complex_calls(a, SPARSEWISE_CONJUGATE_TRANSPOSE, general().adjoint());
  sparsewise_plan* plan = nullptr;
  EXPECT_EQ(sparsewise_plan_spmv(&plan, a.get(), SPARSEWISE_TRANSPOSE + SPARSEWISE_CONJUGATE_TRANSPOSE, nullptr),
            SPARSEWISE_INVALID_ARGUMENT);
}

TEST(ComplexC, ARealMatrixTakesComplexVectorsButNoComplexValues) {
  const Handle real = handle_of<double>(general().real().sparseView(), 0);
  expect_complex_calls(real, 0, general().real());
  EXPECT_EQ(sparsewise_update_matrix(plan_by(sparsewise_plan_spmv, real, 0).get(), handle_of(general()).get()),
            SPARSEWISE_INVALID_ARGUMENT);
}

TEST(ComplexC, SinglePrecisionTakesRealScalars) {
  const Sparse a = general().sparseView();
  const Handle single =
      handle_of<std::complex<float>>(a.cast<std::complex<float>>(), SPARSEWISE_COMPLEX + SPARSEWISE_FLOAT);
  const Eigen::VectorXcf x = Eigen::VectorXcf::Random(n);
  Eigen::VectorXcf y(n);
  sparsewise_apply(plan_by(sparsewise_plan_spmv, single, 0).get(), 2, x.data(), 0, y.data());
  EXPECT_TRUE(y.cast<Complex>().isApprox(2 * general() * x.cast<Complex>(), 1e-6));
}

TEST(ComplexC, AProductAndEachSolverKeepTheImaginaryParts) {
  sparsewise_matrix* product = nullptr;
  ASSERT_EQ(sparsewise_multiply(&product, handle_of(general()).get(), handle_of(hermitian()).get(), nullptr),
            SPARSEWISE_OK);
  const Handle owner(product, sparsewise_matrix_destroy);
  const auto expect_solved = [](const auto method, const Handle& a, const MatrixXcd& dense) {
    const VectorXcd b = VectorXcd::Random(n);
    VectorXcd x = VectorXcd::Zero(n);
    EXPECT_EQ(method(a.get(), b.data(), x.data(), nullptr, nullptr, nullptr), SPARSEWISE_OK) << sparsewise_last_error();
    EXPECT_TRUE((dense * x).isApprox(b, 1e-7));
  };
  for (const auto method : {sparsewise_solve_system, sparsewise_bicgstab, sparsewise_gmres}) {
    expect_solved(method, owner, general() * hermitian());
  }
  for (const auto method : {sparsewise_pcg, sparsewise_minres})
    expect_solved(method, handle_of(hermitian()), hermitian());
  expect_solved(sparsewise_cocg, handle_of(symmetric()), symmetric());
}

TEST(ComplexEigen, EitherTheMatrixOrTheVectorsMayBeComplex) {
  const Sparse a = general().sparseView();
  const Eigen::SparseMatrix<double> real = a.real();
  const MatrixXcd x = MatrixXcd::Random(n, 2);
  const Eigen::VectorXd ones = Eigen::VectorXd::Ones(n);
  EXPECT_TRUE(MatrixXcd(eigen::Operator(a) * x).isApprox(general() * x));
  EXPECT_TRUE(VectorXcd(eigen::Operator(a) * ones).isApprox(general().rowwise().sum()));
  EXPECT_TRUE(MatrixXcd(eigen::Operator(real) * x).isApprox(real * x));

  EXPECT_TRUE((general().adjoint() * eigen::solve(a.adjoint(), x)).isApprox(x, 1e-7));
  EXPECT_TRUE((a * eigen::solve(a, ones)).isApprox(VectorXcd::Ones(n), 1e-7));
  EXPECT_TRUE((real * eigen::Solver(real).solve(x)).isApprox(x, 1e-7));
}

TEST(ComplexEigen, ItsConjugateGradientsTakeAHermitianOperator) {
  const Sparse h = hermitian().sparseView();
  const eigen::Operator op(h);
  const VectorXcd b = VectorXcd::Random(n);
  const Eigen::ConjugateGradient<eigen::Operator<Complex>, Eigen::Lower | Eigen::Upper, eigen::Preconditioner<Complex>>
      cg(op);
  EXPECT_TRUE((h * cg.solve(b).eval()).isApprox(b, 1e-10));
}

}  // namespace
}  // namespace sparsewise::test
