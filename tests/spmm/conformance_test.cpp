// Every registered kernel, in both orders and on every instruction set, against a plain loop over the caller's arrays.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <sparsewise/sparsewise.hpp>
#include <thread>
#include <tuple>

#include "spmv/shapes.hpp"
#include "support/blocks.hpp"
#include "support/instruction_sets.hpp"

namespace sparsewise::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

using Complex = std::complex<double>;
using SingleComplex = std::complex<float>;

template <class X, class T, class I>
Block<X> plain_product(const Csr<T, I>& a, const Block<X>& x, Block<X> y, X alpha, X beta) {
  for (std::int64_t row = 0; row < a.rows; ++row) {
    std::map<I, T> merged;
    for (I k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) merged[a.col_idx[k]] += a.values[k];
    std::vector<X> sums(x.cols);
    for (const auto& [col, value] : merged) {
      for (std::int64_t k = 0; k < x.cols; ++k) sums[k] += value * x.at(col, k);
    }
    for (std::int64_t k = 0; k < x.cols; ++k) {
      y.at(row, k) = alpha * sums[k] + (beta == X{0} ? X{0} : beta * y.at(row, k));
    }
  }
  return y;
}

/// Pairs of alpha and beta that between them take every way of finishing a row.
template <class X>
std::vector<std::pair<X, X>> factors() {
  if constexpr (ComplexScalar<X>) {
    return {{-2, 0.5}, {{1, -2}, {0.5, 1}}, {{0, 1}, 0}};
  } else {
    return {{-2, 0.5}};
  }
}

/// A matrix of T, and blocks of X.
template <class T, class I, class X = T>
void check_shape(const Shape& shape, std::int64_t columns, Order order) {
  using Limits = std::numeric_limits<RealOf<X>>;
  const Csr<T, I> a = matrix_of<T, I>(shape);
  const Csr<T, I> updated = matrix_of<T, I>(shape, 2);
  Block<X> x(a.cols, columns, order, 3);
  for (std::int64_t row = 0; row < a.cols; row += 41) x.at(row, row % columns) = Limits::infinity();
  const Block<X> old_y(a.rows, columns, order, 5);
  Block<X> unread = old_y;
  std::ranges::fill(unread.values, Limits::quiet_NaN());
  const Block<X> product = plain_product<X>(a, x, unread, 1, 0);
  std::vector<std::tuple<X, X, Block<X>>> combinations;
  for (const auto& [alpha, beta] : factors<X>()) {
    combinations.emplace_back(alpha, beta, plain_product(updated, x, beta == X{0} ? unread : old_y, alpha, beta));
  }

  const auto check = [&](const Options& options) {
    SCOPED_TRACE(options.kernel + " on " + std::to_string(options.threads));
    Csr<T, I> lent = a;
    Spmm<T> plan(lent.view(), 6, order, options);
    lent = {};
    Block<X> y = unread;
    plan.apply(x.input(), y.output());
    EXPECT_TRUE(y == product);
    plan.update_values(updated.values);
    for (const auto& [alpha, beta, combination] : combinations) {
      y = beta == X{0} ? unread : old_y;
      plan.apply(x.input(), y.output(), alpha, beta);
      EXPECT_TRUE(y == combination) << alpha << beta;
    }
  };
  for_each_instruction_set([&] {
    for (const std::string& kernel : kernels("spmm")) {
      if (kernel == "vectors" && order == Order::row_major) continue;
      for (const int threads : {1, 3}) check({.kernel = kernel, .threads = threads});
    }
  });
}

TEST(Spmm, KeepsItsPromisesOnAwkwardShapes) {
  int turn = 0;
  for (const auto& [name, shape] : awkward_shapes()) {
    SCOPED_TRACE(name);
    const Order order = turn % 2 == 0 ? Order::row_major : Order::column_major;
    turn % 4 < 2 ? check_shape<double, int>(shape, 9, order) : check_shape<float, std::int64_t>(shape, 3, order);
    if (turn % 3 == 0) check_shape<Complex, std::int64_t>(shape, 3, order);
    if (turn % 3 == 1) check_shape<SingleComplex, int>(shape, 2, order);
    if (turn % 3 == 2) check_shape<double, int, Complex>(shape, 1, order);
    ++turn;
  }
}

/// Rows that share columns, in groups of each height, and rows of uneven length.
Shape mixed_shape(int rows) {
  return shape_where(rows, 42, [rows](int row, int col) {
    return row < rows / 2 ? (static_cast<int>(std::sqrt(2 * row)) + col) % 7 == 0 || (row * col) % 61 == 1
                          : Random(row * 70 + col).below(row % 30 + 1) == 0;
  });
}

void check_every_type(const Shape& shape, std::int64_t columns, Order order) {
  SCOPED_TRACE(columns);
  check_shape<double, int>(shape, columns, order);
  check_shape<float, int>(shape, columns, order);
  check_shape<Complex, std::int64_t>(shape, columns, order);
  check_shape<SingleComplex, int>(shape, columns, order);
  check_shape<double, int, Complex>(shape, columns, order);
  check_shape<float, int, SingleComplex>(shape, columns, order);
}

// Each number of vectors, whole and overlapping, has a loop of its own.
TEST(Spmm, TakesAnyNumberOfColumns) {
  for (const std::int64_t columns : {1, 2, 3, 4, 7, 8, 13, 16, 23, 29, 38, 43, 54, 64, 69}) {
    check_every_type(mixed_shape(24), columns, Order::row_major);
  }
  for (const std::int64_t columns : {1, 8, 35}) check_every_type(mixed_shape(80), columns, Order::column_major);
}

TEST(Spmm, MultipliesByTheTransposeAndTheConjugateTranspose) {
  const Csr<Complex> a{1, 2, {0, 2}, {1, 0}, {{1, 2}, {3, -4}}};
  const std::vector<Complex> x{1, {0, 1}};
  std::vector<Complex> y(4);
  Spmm<Complex>(a.view(), Transpose::yes, 2, Order::row_major).apply({1, 2, x}, {2, 2, y});
  EXPECT_EQ(y, (std::vector<Complex>{{3, -4}, {4, 3}, {1, 2}, {-2, 1}}));
  Spmm<Complex> adjoint(a.view(), Transpose::conjugate, 2, Order::row_major);
  adjoint.apply({1, 2, x}, {2, 2, y});
  EXPECT_EQ(y, (std::vector<Complex>{{3, 4}, {-4, 3}, {1, -2}, {2, 1}}));
  adjoint.update_values(x);
  adjoint.apply({1, 2, x}, {2, 2, y});
  EXPECT_EQ(y, (std::vector<Complex>{{0, -1}, 1, 1, {0, 1}}));
}

TEST(Spmm, ReadsNoComplexBlockWithAnAlphaOfZeroAndRefusesAnOverlap) {
  const Csr<double> a{1, 1, {0, 1}, {0}, {2}};
  const Spmm<double> plan(a.view(), 2, Order::row_major);
  const std::vector<Complex> x(2, NAN);
  std::vector<Complex> y{1, {0, 1}};
  plan.apply({1, 2, x}, {1, 2, y}, 0, {0, 1});
  EXPECT_EQ(y, (std::vector<Complex>{{0, 1}, -1}));
  EXPECT_THAT([&] { plan.apply({1, 2, y}, {1, 2, y}); }, ThrowsMessage<Error>(HasSubstr("overlap")));
}

// Such blocks are fetched ahead and written past the caches.
TEST(Spmm, IsRightForBlocksThatNoCacheHolds) {
  constexpr int size = 40'000;
  constexpr int columns = 64;
  Shape shape{size, {}};
  for (int row = 0; row < size; ++row) shape.rows.push_back({row * 7 % size});
  const Csr<double> a = matrix_of<double, int>(shape);
  const auto x = small_integers<Array<double>>(std::size_t{size} * columns, 1);
  for (const char* kernel : {"csr", "groups"}) {
    Array<double> y(x.size(), NAN);
    Spmm<double>(a.view(), columns, Order::row_major, {.kernel = kernel}).apply({size, columns, x}, {size, columns, y});
    for (int k = 0; k < size * columns; k += 5) {
      ASSERT_EQ(y[k], a.values[k / columns] * x[a.col_idx[k / columns] * columns + k % columns]);
    }
  }
}

TEST(Spmm, MultipliesByTheTransposeFromSeveralThreadsAtOnce) {
  const Csr<double> a = matrix_of<double, int>(random_mixture(3));
  const Spmm<double> plan(a.view(), Transpose::yes, 20, Order::column_major, {.kernel = "csr"});
  const Block<double> x(a.rows, 20, Order::column_major, 0);
  const Block<double> expected = plain_product(transpose(a.view()), x, {a.cols, 20, Order::column_major, 0}, 1.0, 0.0);
  std::vector<std::jthread> users(4);
  for (std::jthread& user : users) {
    user = std::jthread([&] {
      for (int call = 0; call < 20; ++call) {
        Block<double> y(a.cols, 20, Order::column_major, 0);
        plan.apply(x.input(), y.output());
        EXPECT_TRUE(y == expected);
      }
    });
  }
}

TEST(Spmm, TakesBlocksSideBySideAndRefusesWrongOnes) {
  const Csr<double> a{2, 2, {0, 1, 2}, {1, 0}, {2, 3}};
  const Spmm<double> plan(a.view(), 2, Order::row_major);
  std::vector<double> both{1, 2, 0, 0, 3, 4, 0, 0};
  const BlockView<const double> x{2, 2, both, Order::row_major, 4};
  plan.apply(x, {2, 2, std::span(both).subspan(2), Order::row_major, 4});
  EXPECT_THAT(both, testing::ElementsAre(1, 2, 6, 8, 3, 4, 3, 6));

  std::vector<double> y(4);
  const auto expect_refusal = [&](const BlockView<double>& out, const char* message) {
    EXPECT_THAT([&] { plan.apply(x, out); }, ThrowsMessage<Error>(HasSubstr(message)));
  };
  expect_refusal({2, 2, std::span(both).subspan(1), Order::row_major, 4}, "overlap");
  expect_refusal({2, 2, y, Order::column_major}, "for row-major blocks");
  expect_refusal({2, 1, y}, "Y is 2 x 1 but must be 2 x 2");
  expect_refusal({2, 2, y, Order::row_major, 3}, "too few");
  expect_refusal({2, 2, y, Order::row_major, 1}, "stride of 1");
  EXPECT_THROW(Spmm<double>(a.view(), 0, Order::row_major), Error);
  EXPECT_THROW(Spmm<double>(a.view(), 2, Order::row_major, {.kernel = "vectors"}), NotApplicable);
}

}  // namespace
}  // namespace sparsewise::test
