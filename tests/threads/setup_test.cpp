// Set-up that is shared among threads gives what one thread gives.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <sparsewise/sparsewise.hpp>

#include "base/prefix_sum.hpp"
#include "base/zero_array.hpp"
#include "generate/generate.hpp"
#include "matrix/canonical.hpp"
#include "matrix/convert.hpp"
#include "matrix/transpose.hpp"
#include "matrix/wavefronts.hpp"
#include "solve/incomplete.hpp"
#include "support/matrices.hpp"

namespace sparsewise::test {
namespace {

using Vector = std::vector<double>;

Csr<double> generated(const std::string& recipe) { return convert<double, int>(generate(recipe)); }

Pattern pattern_of(const Csr<double>& a) { return {a.rows, a.cols, a.row_ptr.data(), a.col_idx.data()}; }

const std::vector<Csr<double>>& systems() {
  static const std::vector<Csr<double>> all{generated("stencil3d:rows=64000,points=7,coefficients=varying"),
                                            generated("fem:rows=9000,unknowns=3"), generated("mesh:rows=30000"),
                                            generated("mesh:rows=30000,scatter=0.5,symmetric=no")};
  return all;
}

TEST(Wavefronts, EachRowComesOnceAndAfterThoseThatItDependsOn) {
  for (const Csr<double>& a : systems()) {
    const TriangleIndex lower(pattern_of(a), true, false);
    const Wavefronts order(lower.pattern(), 4);
    EXPECT_GT(order.shared_chains(), 0);
    std::vector<int> depth(a.rows);
    std::vector<int> expected(a.rows);
    const auto visit = [&](std::vector<int>& to, int row) {
      int deepest = 0;
      for (const Column col : lower.pattern().columns(row)) deepest = std::max(deepest, to[col]);
      to[row] += deepest + 1;
    };
    order.run(4, [&](int /*member*/, std::span<const Wavefronts::Chain> chains) {
      for (const auto chain : chains) {
        for (int row = chain.begin; row < chain.end; ++row) visit(depth, row);
      }
    });
    for (int row = 0; row < a.rows; ++row) visit(expected, row);
    EXPECT_TRUE(depth == expected);
  }
}

TEST(Wavefronts, ABandKeepsItsOrder) {
  const Csr<double> a = generated("banded:rows=40000,bandwidth=6");
  EXPECT_EQ(Wavefronts(TriangleIndex(pattern_of(a), true, false).pattern(), 4).shared_chains(), 0);
}

TEST(IncompleteFactors, AnyNumberOfThreadsGivesTheSameBitsAndTheFirstBadPivot) {
  for (Csr<double> a : systems()) {
    const TriangleIndex lower(pattern_of(a), true, false);
    for (const bool cholesky : {false, true}) {
      const auto factorise = [cholesky](const TriangleMatrix<double>& triangle, double shift, double* factor,
                                        int threads) {
        return cholesky ? solvers::factor_ic0(triangle, shift, factor, threads)
                        : solvers::factor_ilu0(triangle, shift, factor, threads);
      };
      Vector alone(a.values.size());
      ASSERT_EQ(factorise({lower.pattern(), a.values.data()}, 2, alone.data(), 1), a.rows);
      for (const int threads : {2, 5}) {
        Vector shared(alone.size());
        EXPECT_EQ(factorise({lower.pattern(), a.values.data()}, 2, shared.data(), threads), a.rows);
        EXPECT_TRUE(shared == alone);
      }
      Array<double> spoilt = a.values;
      for (std::int64_t row = a.rows / 3; row < a.rows; row += 97) spoilt[lower.pattern().diagonal_entry(row)] = NAN;
      EXPECT_EQ(factorise({lower.pattern(), spoilt.data()}, 2, alone.data(), 5), a.rows / 3);
    }
  }
}

TEST(TriangularSolves, StretchesThatAreScheduledApartSolveTheWholeTriangle) {
  for (const char* recipe : {"stencil3d:rows=220000,points=7,coefficients=varying", "fem:rows=36000,unknowns=3"}) {
    const Csr<double> a = generated(recipe);
    const auto b = small_integers<Vector>(a.rows, 1);
    for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
      Vector expected(a.rows);
      Trsv<double>(a.view(), triangle, Diagonal::stored, {.kernel = "plain", .threads = 1}).apply(b, expected);
      for (const char* kernel : {"blocks", "level_sets", "sync_free"}) {
        Trsv<double> plan(a.view(), triangle, Diagonal::stored, {.kernel = kernel, .threads = 5});
        plan.update_values(a.values);
        Vector x(a.rows);
        plan.apply(b, x);
        EXPECT_TRUE(std::ranges::equal(x, expected, [](double p, double q) { return std::abs(p - q) < 1e-9; }))
            << kernel;
      }
    }
  }
}

TEST(Triangles, ManyThreadsFindTheFirstZeroOfTheDiagonal) {
  constexpr int rows = 50000;
  Csr<double> a{rows, rows, Array<int>(rows + 1), Array<int>(rows), Array<double>(rows, 1)};
  std::iota(a.row_ptr.begin(), a.row_ptr.end(), 0);
  std::iota(a.col_idx.begin(), a.col_idx.end(), 0);
  EXPECT_EQ(TriangleIndex(pattern_of(a), true, false, 5).first_singular_row(a.values.data()), rows);
  a.values[45000] = a.values[23456] = 0;
  EXPECT_EQ(TriangleIndex(pattern_of(a), true, false, 5).first_singular_row(a.values.data()), 23456);
  a.col_idx[20000] = 0;
  EXPECT_EQ(TriangleIndex(pattern_of(a), true, false, 5).first_singular_row(a.values.data()), 20000);
}

// A band takes every thread, a wide one fewer, and scattered columns only those that repay all counters.
TEST(Transpose, ManyThreadsPutEachEntryInItsPlace) {
  constexpr int rows = 90000;
  for (const int width : {3, 9000, rows}) {
    Csr<double> a{.rows = rows, .cols = rows + width};
    for (int row = 0; row < rows; ++row) {
      if (row % 1000 != 0) a.col_idx.insert(a.col_idx.end(), {row, row + 1 + row * 7919 % (width - 1)});
      a.row_ptr.push_back(static_cast<int>(a.col_idx.size()));
    }
    std::vector<std::int64_t> expected(a.col_idx.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {}, [&](std::int64_t entry) { return a.col_idx[entry]; });
    const Transposed<std::int64_t> many = transpose_entries(pattern_of(a), 13);
    EXPECT_TRUE(std::ranges::equal(many.values, expected)) << width;
    const Transposed<std::int64_t> one = transpose_entries(pattern_of(a), 1);
    EXPECT_TRUE(many.row_ptr == one.row_ptr && many.col_idx == one.col_idx) << width;
  }
}

TEST(CanonicalForm, ManyThreadsAddDuplicatesInTheCallersOrder) {
  constexpr int rows = 7;
  constexpr int cols = 5;
  constexpr int length = 9001;
  Csr<double> a{.rows = rows, .cols = cols};
  std::map<std::pair<int, int>, double> sums;
  for (int entry = 0; entry < rows * length; ++entry) {
    a.col_idx.push_back(entry * 3 % cols);
    a.values.push_back(1.0 / (entry + 1));
    sums[{entry / length, a.col_idx.back()}] += a.values.back();
    if ((entry + 1) % length == 0) a.row_ptr.push_back(entry + 1);
  }
  for (const Transpose transpose : {Transpose::no, Transpose::yes}) {
    const CanonicalPattern pattern(checked_shape(a.view()), true, 6, transpose);
    Array<double> storage;
    const double* values = pattern.with_values<double>(a.values, storage).values;
    for (const auto& [at, sum] : sums) {
      EXPECT_EQ(values[transpose == Transpose::no ? at.first * cols + at.second : at.second * rows + at.first], sum);
    }
  }
}

TEST(PrefixSum, ManyThreadsAgreeWithOne) {
  std::vector<int> numbers(100'003);
  for (int k = 0; k < std::ssize(numbers); ++k) numbers[k] = k % 7;
  std::vector<int> expected(numbers.size());
  std::partial_sum(numbers.begin(), numbers.end(), expected.begin());
  prefix_sum(std::span(numbers), 5);
  EXPECT_TRUE(numbers == expected);
}

TEST(ZeroArray, ItHoldsZerosWhetherClearedOrMapped) {
  for (const int threads : {1, 1, 8, 8}) {
    ZeroArray<double> array(100'000, threads);
    EXPECT_EQ(std::count(array.data(), array.data() + array.size(), 0.0), 100'000);
    std::fill_n(array.data(), array.size(), 1.0);
  }
}

// Row r of A has the columns r and r + 1, spread out in B so that six accumulators do not fit.
TEST(WideProduct, AKernelLeavesThreadsIdleBeforeItDeclines) {
  constexpr int rows = 2000;
  constexpr int stride = 1000;
  Csr<double> a{.rows = rows, .cols = rows + 1};
  Csr<double> b{.rows = rows + 1, .cols = (rows + 1) * stride};
  for (int row = 0; row <= rows; ++row) {
    b.col_idx.push_back(row * stride);
    b.values.push_back(row);
    b.row_ptr.push_back(row + 1);
    if (row == rows) break;
    a.col_idx.insert(a.col_idx.end(), {row, row + 1});
    a.values.insert(a.values.end(), {1, 1});
    a.row_ptr.push_back(2 * row + 2);
  }
  for (const char* kernel : {"hybrid", "accumulator"}) {
    const Csr<double> c = multiply(a.view(), b.view(), {.kernel = kernel, .threads = 6});
    ASSERT_EQ(c.values.size(), a.values.size());
    int wrong = 0;
    for (std::size_t k = 0; k < c.values.size(); ++k) {
      wrong += c.col_idx[k] != a.col_idx[k] * stride || c.values[k] != a.col_idx[k] ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0) << kernel;
  }
}

}  // namespace
}  // namespace sparsewise::test
