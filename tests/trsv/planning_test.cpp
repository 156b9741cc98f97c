// Refusals, features and the planner's choice.
#include <gmock/gmock.h>

#include <filesystem>
#include <sparsewise/sparsewise.hpp>

#include "features/levels.hpp"
#include "features/row_estimates.hpp"
#include "generate/generate.hpp"
#include "matrix/convert.hpp"
#include "ops/trsv/packed/schedule.hpp"
#include "ops/trsv/sweep.hpp"
#include "support/scratch_file.hpp"
#include "trsv/shapes.hpp"

namespace sparsewise::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Csr<double> generated(const std::string& recipe) { return convert<double, int>(generate(recipe)); }

TrianglePattern triangle_of(const Csr<double>& a, std::optional<TriangleIndex>& index, bool lower = true) {
  return index.emplace(Pattern{a.rows, a.cols, a.row_ptr.data(), a.col_idx.data()}, lower, false).pattern();
}

TEST(TrsvRefusals, AZeroOrMissingDiagonalIsNamedByItsRow) {
  const Csr<double> zero{3, 3, {0, 1, 4, 5}, {0, 1, 0, 1, 2}, {1, 2, 5, -2, 1}};
  const Csr<double> gap{3, 3, {0, 1, 2, 3}, {0, 1, 1}, {1, 1, 1}};
  for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
    for (const Transpose transpose : {Transpose::no, Transpose::yes}) {
      const auto plan = [&](const Csr<double>& a) {
        return [&] { Trsv<double>(a.view(), triangle, Diagonal::stored, transpose); };
      };
      EXPECT_THAT(plan(zero), ThrowsMessage<Error>(AllOf(HasSubstr("row 1"), HasSubstr("is zero"))));
      EXPECT_THAT(plan(gap), ThrowsMessage<Error>(AllOf(HasSubstr("row 2"), HasSubstr("is missing"))));
    }
  }
}

TEST(TrsvRefusals, AComplexDiagonalIsZeroOnlyIfBothPartsAre) {
  using Complex = std::complex<double>;
  const Csr<Complex> a{2, 2, {0, 1, 2}, {0, 1}, {{0, 2}, {3, 0}}};
  Trsv<Complex> plan(a.view(), Triangle::lower, Diagonal::stored);
  EXPECT_THAT(
      [&] {
        plan.update_values(std::vector<Complex>{{0, 2}, {0, -0.0}});
      },
      ThrowsMessage<Error>(AllOf(HasSubstr("row 1"), HasSubstr("is zero"))));
  EXPECT_THAT([&] { Trsv<Complex>(a.view(), Triangle::lower, Diagonal::stored, {.device = Device::cuda}); },
              ThrowsMessage<Error>(HasSubstr("complex")));
}

TEST(TrsvRefusals, RefusedValuesLeaveTheOldOnes) {
  const Csr<double> a{2, 2, {0, 1, 3}, {0, 0, 1}, {2, 1, 4}};
  for (const std::string& kernel : kernels("trsv")) {
    Trsv<double> plan(a.view(), Triangle::lower, Diagonal::stored, {.kernel = kernel});
    EXPECT_THAT([&] { plan.update_values(std::vector{1.0, 1.0, 0.0}); }, ThrowsMessage<Error>(HasSubstr("row 1")));
    EXPECT_THROW(plan.update_values(std::vector{1.0}), Error);
    std::vector<double> x{2, 9};
    plan.apply(x, x);
    EXPECT_EQ(x, (std::vector<double>{1, 2}));
  }
}

TEST(TrsvRefusals, ShapesLengthsOverlapAndMemoryAreChecked) {
  const Csr<double> wide{1, 2, {0, 1}, {0}, {1}};
  EXPECT_THAT([&] { Trsv<double>(wide.view(), Triangle::lower, Diagonal::unit); },
              ThrowsMessage<Error>(HasSubstr("1 x 2")));
  const Csr<double> a = generated("stencil2d:rows=400");
  const Trsv<double> plan(a.view(), Triangle::lower, Diagonal::stored);
  std::vector<double> both(401);
  const std::span<double> all(both);
  EXPECT_THAT([&] { plan.apply(all.first(400), all.last(400)); }, ThrowsMessage<Error>(HasSubstr("overlap")));
  EXPECT_THAT([&] { plan.apply(all, all); }, ThrowsMessage<Error>(HasSubstr("b has 401")));
  Options tight{.memory_limit = 2000, .borrow = true};
  EXPECT_EQ(Trsv<double>(a.view(), Triangle::lower, Diagonal::stored, tight).report().kernel, "plain");
  tight.kernel = "slices";
  EXPECT_THROW(Trsv<double>(a.view(), Triangle::lower, Diagonal::stored, tight), NotApplicable);
}

TEST(TrsvFeatures, ExactOnesMatchACountByHand) {
  std::optional<TriangleIndex> index;
  // A chain of 64 rows crosses between its two blocks of 32 warps once, also at one row to a warp.
  const Csr<double> chain = generated("banded:rows=64,bandwidth=1");
  const Dependencies along = exact_dependencies(triangle_of(chain, index));
  EXPECT_EQ(along.levels, 64);
  EXPECT_EQ(along.bandwidth, 127.0 / 64);
  EXPECT_EQ(along.locality, 62.0 / 63);
  EXPECT_EQ(along.multirow_locality, 62.0 / 63);
  // 200 rows that need only row 0 fill seven warps, all in its block.
  const auto star =
      matrix_of<double, int>(shape_where(201, 201, [](int row, int col) { return col == 0 || row == col; }));
  const Dependencies around = exact_dependencies(triangle_of(star, index));
  EXPECT_EQ(around.levels, 2);
  EXPECT_EQ(around.locality, 31.0 / 200);
  EXPECT_EQ(around.multirow_locality, 1);
}

TEST(TrsvFeatures, RowEstimatesFollowThePapersRules) {
  // Rows of 1, 9, 1, 1, 4, 4, 4 and 4.
  const std::int32_t offsets[] = {0, 1, 10, 11, 12, 16, 20, 24, 28};
  EXPECT_EQ(estimate_by_partition(offsets, 8, 2).longest, 4);
  EXPECT_EQ(estimate_by_partition(offsets, 8, 2).deviation, 0.5);
  EXPECT_EQ(estimate_by_partition(offsets, 8, 4).longest, 5);
  EXPECT_EQ(estimate_by_partition(offsets, 8, 128).longest, 9);
  EXPECT_EQ(estimate_by_partition(offsets, 8, 128).deviation, 2.5);
  EXPECT_EQ(longest_by_bisection(offsets, {0, 8}, 0), 4);
  EXPECT_EQ(longest_by_bisection(offsets, {0, 8}, 1), 9);
}

TEST(TrsvFeatures, TheSampledLevelCountIsExactOnGridsAndChains) {
  const std::pair<const char*, double> cases[] = {{"stencil2d:rows=10000", 199},
                                                  {"stencil2d:rows=10000,points=9", 298},
                                                  {"stencil3d:rows=27000", 88},
                                                  {"banded:rows=50000,bandwidth=3", 50000}};
  for (const auto& [recipe, levels] : cases) {
    const Csr<double> a = generated(recipe);
    for (const bool lower : {true, false}) {
      std::optional<TriangleIndex> index;
      EXPECT_EQ(exact_dependencies(triangle_of(a, index, lower)).levels, levels) << recipe;
      EXPECT_NEAR(estimate_levels(triangle_of(a, index, lower)), levels, 1e-6) << recipe;
    }
  }
}

TEST(TrsvSchedule, ThreadedStylesGiveEachThreadItsShareAndBlocksFollowTheNodes) {
  using namespace trsv::packed;
  const Csr<double> a = generated("fem:rows=41472,unknowns=3");
  std::optional<TriangleIndex> index;
  for (const Sharing sharing : {Sharing::levels, Sharing::windows}) {
    const Schedule schedule = make_schedule(triangle_of(a, index), {.block_fill = 75, .sharing = sharing}, 2, 8);
    std::int64_t second = 0;
    std::int64_t all = 0;
    for (const trsv::packed::Run& run : schedule.runs) {
      second += run.thread * run.units.size();
      all += run.units.size();
    }
    EXPECT_NEAR(second, a.rows / 6.0, a.rows / 30.0);
    EXPECT_NEAR(all, a.rows / 3.0, a.rows / 100.0);
  }
}

TEST(TrsvSchedule, EachThreadTakesTheSameStripOfEveryPlane) {
  using namespace trsv::packed;
  constexpr int width = 60;
  constexpr int plane = width * 54;
  const auto a = matrix_of<double, int>(grid(width, plane / width, 12, false));
  for (const bool lower : {true, false}) {
    std::optional<TriangleIndex> index;
    const Schedule schedule = make_schedule(triangle_of(a, index, lower), {.sharing = Sharing::windows}, 2, 8);
    int misplaced = 0;
    for (const trsv::packed::Run& run : schedule.runs) {
      for (const Unit& unit : schedule.units_of(run))
        misplaced += (unit.row % plane < plane / 2) != (lower == (run.thread == 0));
    }
    EXPECT_EQ(misplaced, 0);
  }
}

TEST(TrsvSchedule, TheRowsOfALevelSpreadOverTheCacheWhateverAGridsWidth) {
  using namespace trsv::packed;
  for (const int width : {221, 257, 512, 513, 1025}) {
    const auto a = matrix_of<double, int>(grid(width, 24, 1, false));
    std::optional<TriangleIndex> index;
    const Schedule schedule = make_schedule(triangle_of(a, index), {}, 1, 8);
    std::map<std::pair<int, int>, int> rows_in_set;
    int most = 0;
    for (const Unit& unit : schedule.units_of(schedule.runs[0])) {
      most = std::max(most, ++rows_in_set[{unit.stage, unit.row / 8 % 64}]);
    }
    EXPECT_LE(most, 3) << width;
  }
}

TEST(TrsvPlanning, PlainSubstitutionTakesTheLoopThatSuitsTheRows) {
  const auto sweep_of = [](const char* recipe) {
    const Csr<double> a = generated(recipe);
    std::optional<TriangleIndex> index;
    return trsv::sweep_for(triangle_of(a, index));
  };
  EXPECT_EQ(sweep_of("stencil2d:rows=40000"), trsv::Sweep::chained);
  EXPECT_EQ(sweep_of("random:rows=2000,degree=6"), trsv::Sweep::simple);
  EXPECT_EQ(sweep_of("random:rows=40000,degree=6"), trsv::Sweep::masked);
}

TEST(TrsvPlanning, KernelsWithBlocksAreNotTriedOnRowsWithNothingInCommon) {
  const Csr<double> a = generated("random:rows=2000,degree=16");
  const Trsv<double> plan(a.view(), Triangle::lower, Diagonal::unit, {.effort = Effort::exhaustive, .threads = 1});
  for (const Report::Candidate& candidate : plan.report().candidates) {
    const bool has_blocks = candidate.kernel == "blocks" || candidate.kernel == "panels";
    EXPECT_EQ(candidate.measured.has_value(), !has_blocks) << candidate.kernel;
  }
}

TEST(TrsvPlanning, TheChoiceChangesWithTheExpectedCalls) {
  for (const char* recipe : {"fem:rows=12000", "mesh:rows=30000", "stencil2d:rows=40000"}) {
    const Csr<double> a = generated(recipe);
    const auto choice = [&](std::int64_t calls) {
      const Options options{.expected_calls = calls, .effort = Effort::predict};
      return Trsv<double>(a.view(), Triangle::lower, Diagonal::stored, options).report().kernel;
    };
    EXPECT_EQ(choice(1), "plain") << recipe;
    EXPECT_NE(choice(1000), "plain") << recipe;
    if (recipe[0] != 'f') continue;
    // The timing tables have blocks ahead by then, but in a program their packing is dearer.
    const Trsv<double> short_job(a.view(), Triangle::lower, Diagonal::stored, {.expected_calls = 10});
    EXPECT_EQ(short_job.report().kernel, "plain");
    EXPECT_THAT(choice(1000), testing::AnyOf("blocks", "panels"));
  }
}

TEST(TrsvPlanning, ComplexValuesHaveAModelOfTheirOwn) {
  using Complex = std::complex<double>;
  const auto a = convert<Complex, int>(generate("fem:rows=12000"));
  const auto report = [&](std::int64_t calls) {
    const Options options{.expected_calls = calls, .effort = Effort::predict, .threads = 1};
    return Trsv<Complex>(a.view(), Triangle::lower, Diagonal::stored, options).report();
  };
  EXPECT_EQ(report(1).kernel, "plain");
  EXPECT_THAT(report(1000).kernel, testing::AnyOf("blocks", "panels"));
  EXPECT_THAT(report(1000).reason, HasSubstr("the model predicts"));
}

// The two types have one size.
TEST(TrsvPlanning, AChoiceSavedForDoubleIsNotTakenForComplexFloat) {
  const ScratchFile file;
  const Options saving{.effort = Effort::exhaustive, .threads = 1, .saved_choices = file.path() + "-choices"};
  const auto reason = [&]<class T>(T /*type*/) {
    const auto a = convert<T, int>(generate("stencil2d:rows=100"));
    return Trsv<T>(a.view(), Triangle::lower, Diagonal::stored, saving).report().reason;
  };
  for (const char* expected : {"every kernel was timed", "the saved choice"}) {
    EXPECT_THAT(reason(double{}), HasSubstr(expected));
    EXPECT_THAT(reason(std::complex<float>{}), HasSubstr(expected));
  }
  std::filesystem::remove_all(saving.saved_choices);
}

// An analysis that was quadratic in the levels, or recursive, would never end here.
TEST(TrsvPlanning, AChainOfTenMillionRowsIsAnalysed) {
  constexpr int rows = 10'000'000;
  Csr<float, std::int32_t> a = convert<float, int>(generate("banded:rows=1e7,bandwidth=1"));
  std::fill_n(a.values.data(), a.values.size(), -1.0F);
  for (const char* kernel : {"panels", "sync_free"}) {
    Array<float> x(rows, 1);
    Trsv<float>(a.view(), Triangle::lower, Diagonal::unit, {.kernel = kernel, .borrow = true}).apply(x, x);
    EXPECT_EQ(x.back(), rows) << kernel;
  }
}

}  // namespace
}  // namespace sparsewise::test
