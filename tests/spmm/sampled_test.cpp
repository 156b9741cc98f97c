// The sampled dense product on every instruction set, against a plain loop.
#include "ops/sampled.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "support/blocks.hpp"
#include "support/instruction_sets.hpp"

namespace sparsewise::test {
namespace {

template <class T>
void check_sampled(int entries, int right_rows, std::int64_t columns, int threads) {
  SCOPED_TRACE(columns);
  Block<T> left(5, columns, Order::row_major, 2);
  const Block<T> right(right_rows, columns, Order::row_major, 3);
  // It lies where a row's last two vectors overlap, and must neither count twice nor be multiplied by zero.
  if (columns > 0) left.at(1, columns / 2) = INFINITY;
  std::vector<Column> rows;
  std::vector<Column> cols;
  Block<T> once(entries, 1, Order::row_major, 0);
  Block<T> twice = once;
  Random random(columns);
  for (int k = 0; k < entries; ++k) {
    rows.push_back(static_cast<Column>(random.below(5)));
    cols.push_back(static_cast<Column>(random.below(right_rows)));
    T sum = 0;
    for (std::int64_t lane = 0; lane < columns; ++lane) sum += left.at(rows[k], lane) * right.at(cols[k], lane);
    once.values[k] = sum;
    twice.values[k] = 2 * sum;
  }
  for_each_instruction_set([&] {
    Block<T> result = once;
    std::ranges::fill(result.values, NAN);
    sampled::multiply({rows, cols}, left.input(), right.input(), result.values.data(), false, threads);
    EXPECT_TRUE(result == once);
    sampled::multiply({rows, cols}, left.input(), right.input(), result.values.data(), true, threads);
    EXPECT_TRUE(result == twice);
  });
}

TEST(SampledProduct, TakesAnyWidthAndAnyNumberOfEntries) {
  for (int columns = 0; columns < 40; ++columns) {
    check_sampled<float>(columns * 7 % 23 + 1, 9, columns, 1);
    check_sampled<double>(columns * 5 % 23, 9, columns, 1);
  }
}

TEST(SampledProduct, IsRightOnThreadsAndForBlocksThatNoCacheHolds) { check_sampled<double>(5003, 40'000, 41, 3); }

}  // namespace
}  // namespace sparsewise::test
