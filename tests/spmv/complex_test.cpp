// The conformance suite for complex matrices, and what is particular to them.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "generate/phases.hpp"
#include "ops/models.hpp"
#include "spmv/promises.hpp"
#include "support/scratch_file.hpp"

namespace sparsewise::test {
namespace {

using Complex = std::complex<double>;
using ComplexFloat = std::complex<float>;
using testing::HasSubstr;
using testing::ThrowsMessage;

// The pattern of a spin chain: a state meets those with two neighbouring, different spins swapped.
Shape spin_chain(int spins) {
  Shape shape{std::int64_t{1} << spins, {}};
  for (std::int64_t state = 0; state < shape.cols; ++state) {
    std::set<std::int64_t> columns{state};
    for (int spin = 0; spin + 1 < spins; ++spin) {
      if ((state >> spin & 1) != (state >> (spin + 1) & 1)) columns.insert(state ^ (3 << spin));
    }
    shape.rows.emplace_back(columns.begin(), columns.end());
  }
  return shape;
}

// Long rows, twins, rows with no diagonal, columns beyond 16 bits, and a last pack that is not full.
Shape rough_chain() {
  Shape shape = spin_chain(12);
  shape.cols = 70000;
  shape.rows.resize(4091);
  for (std::int64_t row = 0; row < std::ssize(shape.rows); row += 19) shape.rows[row] = {row + 1, 69999};
  for (const std::int64_t row : {700, 701, 3000}) {
    shape.rows[row].clear();
    for (std::int64_t col = 0; col < 3100; col += row < 3000 ? 1 : 12) shape.rows[row].push_back(col);
  }
  for (const std::int64_t row : {700, 701}) shape.rows[row].resize(720);
  for (const std::int64_t row : {2000, 2001, 2002}) shape.rows[row] = {5, 2000, 2001, 2002};
  return shape;
}

Shape tall_chain() {
  Shape shape = spin_chain(12);
  shape.cols = 3003;
  for (auto& row : shape.rows) std::erase_if(row, [&](std::int64_t col) { return col >= shape.cols; });
  return shape;
}

TEST(ComplexSpmv, EveryKernelKeepsItsPromisesOnAwkwardShapes) {
  Counts accepted;
  for (const auto& [name, shape] : awkward_shapes()) {
    SCOPED_TRACE(name);
    check_all_kernels<Complex, std::int32_t>(shape, Values::unrelated, {1, 7}, accepted);
    check_all_kernels<Complex, std::int32_t>(shape, Values::hermitian, {1, 2}, accepted);
    check_all_kernels<Complex, std::int32_t>(shape, Values::real, {2}, accepted);
    check_all_kernels<ComplexFloat, std::int64_t>(shape, Values::symmetric, {3}, accepted, Values::hermitian);
    check_all_kernels<ComplexFloat, std::int64_t>(shape, Values::constant_on_diagonals, {1}, accepted, Values::real);
  }
  for (const char* kernel : {"merge", "sell", "mixed", "symmetric", "diagonals", "tiles"}) {
    EXPECT_GT(accepted[kernel], accepted["csr"] / 8) << kernel;
  }
}

TEST(ComplexSpmv, EveryKernelKeepsItsPromisesOnRandomMixtures) {
  Counts accepted;
  for (int seed = 0; seed < 28; ++seed) {
    SCOPED_TRACE(seed);
    const Shape shape = seed % 3 == 0 ? symmetrised(random_mixture(seed)) : random_mixture(seed);
    const auto values = static_cast<Values>(seed % 7);
    const auto new_values = static_cast<Values>(seed / 4);
    if (seed % 2 == 0) check_all_kernels<Complex, std::int32_t>(shape, values, {2}, accepted, new_values);
    if (seed % 2 == 1) check_all_kernels<ComplexFloat, std::int64_t>(shape, values, {1}, accepted, new_values);
  }
}

TEST(ComplexSpmv, FewValuesKeepThePromisesAsTheyComeAndGo) {
  const Shape lattice = shape_where(
      1600, 1600, [](int row, int col) { return std::abs(row / 40 - col / 40) + std::abs(row % 40 - col % 40) <= 1; });
  for (const Shape& shape : {spin_chain(12), rough_chain(), tall_chain(), lattice}) {
    const Promises<Complex, std::int32_t> lost(shape, Values::few);
    const Promises<Complex, std::int32_t> gained(shape, Values::unrelated, Values::few_real);
    const Promises<ComplexFloat, std::int64_t> kept(shape, Values::few_real, Values::few);
    for_each_instruction_set([&] {
      for (const Options& options : {Options{.kernel = "mixed", .threads = 1}, {.kernel = "sell", .threads = 2}}) {
        EXPECT_TRUE(lost.check(options) && gained.check(options) && kept.check(options));
      }
    });
  }
}

TEST(ComplexSpmv, RealValuesAndFewValuesTakeLessMemory) {
  for (const Shape& shape : {spin_chain(12), rough_chain(), tall_chain()}) {
    const Csr<Complex> a = matrix_of<Complex, int>(shape);
    Spmv<Complex> plan(a.view(), {.kernel = "mixed", .threads = 1, .borrow = true});
    const auto bytes_with = [&](Values values) {
      plan.update_values(matrix_with<Complex, int>(shape, values).values);
      return static_cast<double>(plan.report().bytes);
    };
    const double all = bytes_with(Values::unrelated);
    EXPECT_LT(bytes_with(Values::real), 0.65 * all);
    EXPECT_LT(bytes_with(Values::few), 0.5 * all);
    EXPECT_EQ(bytes_with(Values::unrelated), all);
  }
}

TEST(ComplexSpmv, OneNewValueThatIsNeitherImageNorConjugateIsNoticed) {
  const Shape shape = shape_where(21, 21, [](int row, int col) { return std::abs(row / 3 - col / 3) <= 1; });
  const auto x = small_integers<std::vector<Complex>>(21, 1);
  std::vector<Complex> y(21);
  for (const Values values : {Values::hermitian, Values::symmetric}) {
    const Csr<Complex> a = matrix_with<Complex, int>(shape, values);
    for (std::size_t entry = 0; entry < a.values.size(); ++entry) {
      for (const char* kernel : {"symmetric", "diagonals"}) {
        Spmv<Complex> plan(a.view(), {.kernel = kernel, .threads = 2});
        Csr<Complex> changed = a;
        changed.values[entry] = std::conj(a.values[entry]);
        plan.update_values(changed.values);
        plan.apply(x, y);
        expect_same(y, plain_product(changed, x), kernel);
      }
    }
  }
}

TEST(ComplexSpmv, ValuesAreKeptToTheLastBit) {
  constexpr int rows = 3000;
  Shape diagonal{rows, {}};
  for (int row = 0; row < rows; ++row) diagonal.rows.push_back({row});
  Csr<Complex> a = matrix_of<Complex, int>(diagonal);
  std::ranges::fill(a.values, 0.1);
  a.values[3] = std::nextafter(0.1, 1);
  a.values[2900].imag(std::numeric_limits<double>::denorm_min());
  const std::vector<Complex> ones(rows, 1.0);
  for (const char* kernel : {"csr", "merge", "sell", "mixed", "symmetric", "diagonals", "tiles"}) {
    std::vector<Complex> y(rows);
    Spmv<Complex>(a.view(), {.kernel = kernel, .threads = 1}).apply(ones, y);
    EXPECT_TRUE(std::ranges::equal(y, a.values)) << kernel;
  }
}

TEST(ComplexSpmv, TheTransposeAndTheConjugateTransposeFollowNewValues) {
  for (const char* name : {"twins", "unsorted with duplicates", "no columns"}) {
    const Shape shape = awkward_shapes().at(name);
    const auto x = small_integers<std::vector<Complex>>(shape.rows.size(), 3);
    for (const Transpose transpose : {Transpose::yes, Transpose::conjugate}) {
      Spmv<Complex> plan(matrix_of<Complex, int>(shape, 1).view(), transpose);
      for (const int seed : {1, 2}) {
        const Csr<Complex> a = matrix_of<Complex, int>(shape, seed);
        if (seed > 1) plan.update_values(a.values);
        std::vector<Complex> expected(a.cols);
        for (std::int64_t row = 0; row < a.rows; ++row) {
          for (int k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) {
            expected[a.col_idx[k]] += (transpose == Transpose::yes ? a.values[k] : std::conj(a.values[k])) * x[row];
          }
        }
        std::vector<Complex> y(a.cols, 7);
        plan.apply(x, y);
        expect_same(y, expected, name);
      }
    }
  }
}

TEST(ComplexSpmv, ARealPlanChecksComplexVectorsAndSkipsXForAZeroAlpha) {
  const Spmv<double> plan(matrix_of<double, int>({2, {{0, 1}, {1}}}).view());
  std::vector<Complex> x(2, not_a_number<double>);
  std::vector<Complex> y{{1, 2}, {3, 4}};
  plan.apply(x, y, 0, {0, 1});
  EXPECT_THAT(y, testing::ElementsAre(Complex(-2, 1), Complex(-4, 3)));
  EXPECT_THAT([&] { plan.apply(x, x); }, ThrowsMessage<Error>(HasSubstr("overlap")));
  x.resize(3);
  EXPECT_THAT([&] { plan.apply(x, y); }, ThrowsMessage<Error>(HasSubstr("one for each column")));
}

TEST(ComplexSpmv, TheBuiltInModelKnowsEveryKernelAndPacksOnlyForManyCalls) {
  const Csr<Complex> a = matrix_with<Complex, int>(spin_chain(14), Values::few);
  const Report many = Spmv<Complex>(a.view(), {.effort = Effort::predict, .threads = 2}).report();
  for (const Report::Candidate& candidate : many.candidates) EXPECT_TRUE(candidate.predicted) << candidate.kernel;
  EXPECT_THAT(many.kernel, testing::AnyOf("mixed", "sell"));
  const Report once = Spmv<Complex>(a.view(), {.expected_calls = 1, .effort = Effort::predict}).report();
  EXPECT_THAT(once.kernel, testing::AnyOf("csr", "merge"));
}

TEST(ComplexSpmv, NoRealModelOrSavedChoiceIsUsed) {
  const Shape shape = spin_chain(6);
  const Csr<ComplexFloat> a = matrix_of<ComplexFloat, int>(shape);
  const ScratchFile file;
  std::ofstream(file.path(), std::ios::binary) << models::spmv.bytes;
  const Options with_model{.model = file.path()};
  EXPECT_THAT([&] { Spmv<ComplexFloat>(a.view(), with_model); }, ThrowsMessage<Error>(HasSubstr("not complex_spmv")));

  // A double has the size of a complex float.
  const Options saving{.effort = Effort::exhaustive, .threads = 1, .saved_choices = file.path() + "-choices"};
  const Spmv<double> real(matrix_of<double, int>(shape).view(), saving);
  EXPECT_THAT(Spmv<ComplexFloat>(a.view(), saving).report().reason, HasSubstr("every kernel was timed"));
  EXPECT_THAT(Spmv<ComplexFloat>(a.view(), saving).report().reason, HasSubstr("the saved choice"));
  std::filesystem::remove_all(saving.saved_choices);
}

TEST(ComplexSpmv, PhasesMakeASymmetricMatrixHermitianWithTheSameMagnitudes) {
  const Csr<double> a = matrix_with<double, int>(spin_chain(8), Values::few);
  const Csr<Complex> turned = with_phases(a);
  std::set<double> imaginary_parts;
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (int k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) {
      const auto image = std::find(a.col_idx.begin() + a.row_ptr[a.col_idx[k]], a.col_idx.end(), row);
      EXPECT_EQ(turned.values[k], std::conj(turned.values[image - a.col_idx.begin()]));
      EXPECT_NEAR(std::abs(turned.values[k]), std::abs(a.values[k]), 1e-14);
      imaginary_parts.insert(turned.values[k].imag());
    }
  }
  EXPECT_EQ(std::ssize(imaginary_parts), std::ssize(a.values) - a.rows + 1);
}

TEST(ComplexSpmv, TheGpuIsRefusedByName) {
  const Csr<Complex> a = matrix_of<Complex, int>({1, {{0}}});
  EXPECT_THAT([&] { Spmv<Complex>(a.view(), {.device = Device::cuda}); }, ThrowsMessage<Error>(HasSubstr("complex")));
}

}  // namespace
}  // namespace sparsewise::test
