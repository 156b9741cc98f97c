// What the built-in model predicts for block products. Nothing here is timed.
#include <gmock/gmock.h>

#include <sparsewise/spmm.hpp>

#include "support/matrices.hpp"

namespace sparsewise::test {
namespace {

/// Rows with common columns, three by three, as in finite elements.
Shape elements() {
  constexpr int size = 6000;
  Shape shape{size, std::vector<std::vector<std::int64_t>>(size)};
  for (int row = 0; row < size; ++row) {
    for (int k = 0; k < 45; ++k) shape.rows[row].push_back((row / 3 * 3 + k / 9 * 60 + k % 9) % size);
  }
  return shape;
}

template <class T>
Report predicted(std::int64_t columns, std::int64_t calls) {
  const Options options{.expected_calls = calls, .effort = Effort::predict, .threads = 1};
  return Spmm<T>(matrix_of<T, int>(elements()).view(), columns, Order::row_major, options).report();
}

TEST(SpmmModel, PacksOnlyForCallsThatRepayIt) {
  EXPECT_EQ(predicted<double>(8, 2).kernel, "csr");
  EXPECT_EQ(predicted<double>(8, 10'000).kernel, "groups");
  EXPECT_THAT(predicted<std::complex<float>>(8, 10'000).reason, testing::HasSubstr("the model predicts"));
}

TEST(SpmmModel, KnowsThatWidthAndComplexValuesTakeTime) {
  const auto seconds = [](const Report& report) { return report.candidates[0].predicted.value().apply; };
  const double narrow = seconds(predicted<double>(8, 1000));
  EXPECT_GT(seconds(predicted<double>(64, 1000)), 3 * narrow);
  EXPECT_GT(seconds(predicted<std::complex<double>>(8, 1000)), 1.3 * narrow);
}

}  // namespace
}  // namespace sparsewise::test
