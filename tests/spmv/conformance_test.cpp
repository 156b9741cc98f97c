// Every registered kernel, on every instruction set and several thread counts, against a plain loop
// over the caller's arrays.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <sparsewise/sparsewise.hpp>

#include "spmv/promises.hpp"

namespace sparsewise::test {
namespace {

TEST(SpmvConformance, EveryKernelKeepsItsPromisesOnAwkwardShapes) {
  Counts accepted;
  for (const auto& [name, shape] : awkward_shapes()) {
    SCOPED_TRACE(name);
    for (const Values values : {Values::unrelated, Values::symmetric, Values::constant_on_diagonals}) {
      check_all_kernels<double, std::int32_t>(shape, values, {1, 2, 7}, accepted);
      check_all_kernels<float, std::int32_t>(shape, values, {1, 2}, accepted);
      check_all_kernels<double, std::int64_t>(shape, values, {2}, accepted);
      check_all_kernels<float, std::int64_t>(shape, values, {3}, accepted);
    }
  }
  // Declining is allowed, but must not be how a kernel passes.
  for (const auto& [kernel, count] : accepted) EXPECT_GT(count, accepted["csr"] / 5) << kernel;
}

TEST(SpmvConformance, SlicesThatOutgrowTheCacheKeepThePromises) {
  const Shape piece = awkward_shapes().at("stencil");
  const Shape twins = awkward_shapes().at("twins");
  Shape shape{piece.cols, {}};
  for (int copy = 0; copy < 100; ++copy) {
    for (const Shape* each : {&piece, &twins})
      shape.rows.insert(shape.rows.end(), each->rows.begin(), each->rows.end());
  }
  const Promises<double, int> promises(shape, Values::unrelated);
  for_each_instruction_set([&] {
    for (const char* kernel : {"sell", "mixed"}) EXPECT_TRUE(promises.check({.kernel = kernel}));
  });
}

TEST(SpmvConformance, EveryKernelKeepsItsPromisesOnRandomMixtures) {
  const auto property = [] {
    const auto seed = *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()));
    SCOPED_TRACE("seed " + std::to_string(seed));
    Counts accepted;
    check_all_kernels<double, std::int32_t>(random_mixture(seed), Values::unrelated, {1, 2}, accepted);
    const Shape shape = seed % 3 == 0 ? symmetrised(random_mixture(seed)) : random_mixture(seed);
    const Values values = seed % 2 == 0 ? Values::symmetric : Values::constant_on_diagonals;
    check_all_kernels<float, std::int64_t>(shape, values, {*rc::gen::inRange(1, 6)}, accepted);
    return !testing::Test::HasFailure();
  };
  EXPECT_TRUE(rc::check(property));
}

TEST(SpmvConformance, ASingleEntryThatBreaksSymmetryIsNoticed) {
  const Shape whole = shape_where(30, 30, [](int row, int col) { return (row / 3 + col / 3) % 3 != 1; });
  Counts accepted;
  for (std::size_t row = 0; row < whole.rows.size(); ++row) {
    Shape shape = whole;
    shape.rows[row].erase(shape.rows[row].begin() + row * 7 % shape.rows[row].size());
    check_all_kernels<double, std::int32_t>(shape, Values::symmetric, {1, 2}, accepted);
  }
  const Csr<double> symmetric = matrix_with<double, int>(whole, Values::symmetric);
  const std::vector<double> x(30, 1.0);
  std::vector<double> y(30);
  for (std::size_t entry = 0; entry < symmetric.values.size(); ++entry) {
    Spmv<double> plan(symmetric.view(), {.kernel = "symmetric", .threads = 2});
    Csr<double> changed = symmetric;
    changed.values[entry] += 1;
    plan.update_values(changed.values);
    plan.apply(x, y);
    expect_same(y, plain_product(changed, x), "one new value");
  }
}

TEST(SpmvConformance, SymmetricRowsMayHaveMoreBlocksThanSixteenBitsCount) {
  constexpr std::int64_t size = 132'000;
  Shape shape{size, {}};
  for (std::int64_t row = 0; row < size - 2; ++row) shape.rows.push_back({row, size - 2, size - 1});
  std::vector<std::int64_t> full(size);
  std::iota(full.begin(), full.end(), 0);
  shape.rows.insert(shape.rows.end(), 2, full);
  EXPECT_TRUE((Promises<double, int>(shape, Values::symmetric).check({.kernel = "symmetric", .threads = 1})));
}

TEST(SpmvConformance, ValuesAreKeptToTheLastBit) {
  Csr<double> a = matrix_of<double, int>(shape_where(40, 40, [](int row, int col) { return row == col; }));
  Random random(5);
  for (double& value : a.values)
    value = std::ldexp(random.uniform() - 0.5, static_cast<int>(random.below(2000)) - 1000);
  a.values[3] = std::numeric_limits<double>::denorm_min();
  a.values[4] = -std::numeric_limits<double>::infinity();
  const std::vector<double> ones(40, 1.0);
  for (const std::string& kernel : kernels("spmv")) {
    std::vector<double> y(40);
    Spmv<double>(a.view(), {.kernel = kernel}).apply(ones, y);
    EXPECT_TRUE(std::ranges::equal(y, a.values)) << kernel;
  }
}

}  // namespace
}  // namespace sparsewise::test
