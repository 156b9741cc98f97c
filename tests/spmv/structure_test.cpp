// The paths that kernels take only for matrices of some size or structure.
#include <gtest/gtest.h>

#include <set>

#include "ops/spmv/ragged_rows.hpp"
#include "ops/spmv/slices/picks.hpp"
#include "spmv/promises.hpp"

namespace sparsewise::test {
namespace {

template <class ColumnsOf>
Shape shape_by_rows(std::int64_t rows, std::int64_t cols, const ColumnsOf& columns_of) {
  Shape shape{cols, {}};
  for (std::int64_t row = 0; row < rows; ++row) {
    std::set<std::int64_t> columns;
    columns_of(row, [&](std::int64_t col) { columns.insert(std::clamp<std::int64_t>(col, 0, cols - 1)); });
    shape.rows.emplace_back(columns.begin(), columns.end());
  }
  return shape;
}

// Three clusters of columns a row, which shift unevenly, as a mesh has once it is ordered.
Shape ordered_mesh(std::int64_t rows) {
  Random random(1);
  return shape_by_rows(rows, rows, [&](std::int64_t row, const auto& add) {
    if (row % 211 == 5) return;
    for (const std::int64_t centre : {row - 70, row, row + 70}) {
      const std::int64_t first = centre / 3 * 3 - random.below(2);
      for (std::int64_t col = first; col < first + 4; ++col) add(col);
    }
  });
}

// Long rows that are runs of columns, with short ones between.
Shape runs(std::int64_t rows) {
  Random random(2);
  return shape_by_rows(rows, 900, [&](std::int64_t row, const auto& add) {
    add(row);
    for (int run = 0; run < (row % 5 == 0 ? 0 : 6); ++run) {
      const std::int64_t first = random.below(930) - 20;
      for (std::int64_t col = first + 5 + random.below(30); col > first; col -= 1 + random.below(9) / 8) add(col);
    }
  });
}

Shape graph(std::int64_t rows, std::int64_t cols) {
  Random random(3);
  return shape_by_rows(rows, cols, [&](std::int64_t row, const auto& add) {
    const bool is_near = row % 3 == 0;
    for (std::int64_t left = row % 9001 == 7 ? 1500 : random.below(4); left > 0; --left) {
      add(is_near ? row + random.below(500) : random.below(cols + 2) - 1);
    }
  });
}

Pattern pattern_of(const Csr<double>& a) { return {a.rows, a.cols, a.row_ptr.data(), a.col_idx.data()}; }

spmv::slices::Rules picking_rules(const Csr<double>& a) {
  spmv::slices::Rules rules{.costs = {.twin = 0.45, .diagonal = 0.625, .picked = 0.76}};
  allow_picks_that_pay(pattern_of(a), rules);
  return rules;
}

TEST(SpmvStructure, ASampleTellsWhichPicksPay) {
  EXPECT_TRUE(picking_rules(matrix_of<double, int>(ordered_mesh(1203))).picks_across);
  EXPECT_TRUE(picking_rules(matrix_of<double, int>(runs(203))).picks_along);
  const spmv::slices::Rules scattered = picking_rules(matrix_of<double, int>(graph(2000, 2000)));
  EXPECT_FALSE(scattered.picks_across || scattered.picks_along);
}

TEST(SpmvStructure, PicksKeepThePromises) {
  for (const Shape& shape : {ordered_mesh(1203), runs(203)}) {
    const Promises<double, int> wide(shape, Values::unrelated);
    const Promises<float, std::int64_t> narrow(shape, Values::unrelated);
    for (const int threads : {1, 3}) {
      EXPECT_TRUE(wide.check({.kernel = "picks", .threads = threads}));
      EXPECT_TRUE(narrow.check({.kernel = "picks", .threads = threads}));
    }
  }
}

TEST(SpmvStructure, FewRealValuesTakeLessMemoryAndKeepThePromises) {
  for (const Shape& shape : {ordered_mesh(14003), runs(1603)}) {
    EXPECT_TRUE((Promises<double, int>(shape, Values::few).check({.kernel = "picks", .threads = 1})));
    const Promises<double, int> gained(shape, Values::unrelated, Values::few);
    for_each_instruction_set([&] { EXPECT_TRUE(gained.check({.kernel = "mixed", .threads = 1})); });

    const Csr<double> a = matrix_of<double, int>(shape);
    Spmv<double> plan(a.view(), {.kernel = "mixed", .threads = 1, .borrow = true});
    const std::size_t whole = plan.report().bytes;
    plan.update_values(matrix_with<double, int>(shape, Values::few).values);
    EXPECT_LT(plan.report().bytes, whole / 2);
  }
}

TEST(SpmvStructure, LargeGraphsKeepThePromises) {
  const Shape shape = graph(140003, 420000);
  ASSERT_TRUE(spmv::has_ragged_rows(pattern_of(matrix_of<double, int>(shape)), 2));
  const Promises<double, int> promises(shape, Values::unrelated, Values::few);
  for (const char* kernel : {"csr", "mixed", "tiles"}) {
    for (const int threads : {1, 2}) EXPECT_TRUE(promises.check({.kernel = kernel, .threads = threads})) << kernel;
  }
}

TEST(SpmvStructure, TilesKeepOneValueOnce) {
  const Csr<double> varied = matrix_of<double, int>(graph(5000, 70000));
  Csr<double> even = varied;
  std::ranges::fill(even.values, 3);
  const auto x = small_integers<std::vector<double>>(varied.cols, 1);
  std::vector<double> y(varied.rows);
  Spmv<double> plan(even.view(), {.kernel = "tiles", .threads = 2, .borrow = true});
  for (const Csr<double>* a : std::initializer_list<const Csr<double>*>{&even, &varied, &even}) {
    plan.update_values(a->values);
    plan.apply(x, y);
    expect_same(y, plain_product(*a, x), "new values");
    EXPECT_EQ(plan.report().bytes < 8 * a->values.size(), a == &even);
  }
}

template <class X>
void expect_the_same_bits_on_every_call(const Spmv<double>& plan) {
  constexpr int calls_of_a_trial = 12;
  std::vector<X> x(plan.cols());
  Random random(5);
  for (X& element : x) element = number<X>(random.uniform(), random.uniform());
  std::vector<X> first(plan.rows());
  plan.apply(x, first);
  for (int call = 1; call <= calls_of_a_trial; ++call) {
    std::vector<X> again(plan.rows());
    plan.apply(x, again);
    EXPECT_TRUE(first == again) << plan.report().kernel << ", call " << call;
  }
}

TEST(SpmvStructure, NeitherTheDirectionOfASweepNorPrefetchingChangesABit) {
  Csr<double> a = matrix_of<double, int>(graph(140003, 420000));
  Random random(4);
  for (double& value : a.values) value = random.uniform();
  for (const char* kernel : {"mixed", "tiles"}) {
    const Spmv<double> plan(a.view(), {.kernel = kernel, .threads = 1});
    expect_the_same_bits_on_every_call<double>(plan);
    expect_the_same_bits_on_every_call<std::complex<double>>(plan);
  }
}

}  // namespace
}  // namespace sparsewise::test
