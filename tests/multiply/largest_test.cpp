// The largest entries of each row, against sorting a whole row. tests/python/test_largest.py has more kinds of input.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <sparsewise/error.hpp>
#include <sparsewise/multiply.hpp>
#include <utility>
#include <vector>

#include "multiply/cases.hpp"
#include "support/instruction_sets.hpp"

namespace sparsewise {
namespace {

template <class T, class I>
Csr<T, I> by_sorting(const Csr<T, I>& a, const Csr<T, I>& b, const Largest& wanted) {
  Csr<T, I> c{a.rows, b.cols};
  for (std::int64_t row = 0; row < a.rows; ++row) {
    std::map<I, T> sums;
    for (I entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry) {
      const I inner = a.col_idx[entry];
      for (I k = b.row_ptr[inner]; k < b.row_ptr[inner + 1]; ++k) sums[b.col_idx[k]] += a.values[entry] * b.values[k];
    }
    std::vector<std::pair<I, T>> kept(sums.begin(), sums.end());
    std::erase_if(kept, [&](const auto& sum) { return sum.second == 0 || sum.second <= wanted.threshold; });
    std::stable_sort(kept.begin(), kept.end(), [](auto left, auto right) { return left.second > right.second; });
    kept.resize(std::min(std::ssize(kept), wanted.top_k.value_or(b.cols)));
    if (!wanted.largest_first) std::sort(kept.begin(), kept.end());
    for (const auto& [col, value] : kept) {
      c.col_idx.push_back(col);
      c.values.push_back(value);
    }
    c.row_ptr.push_back(static_cast<I>(c.values.size()));
  }
  return c;
}

template <class T, class I>
void expect_largest(std::int64_t rows, std::int64_t inner, std::int64_t cols, double b_length) {
  const auto a = drawn<T, I>(rows, inner, 4, Rows::ragged);
  const auto b = drawn<T, I>(inner, cols, b_length, Rows::ragged);
  for (const Largest& wanted : {Largest{.top_k = 1}, Largest{.top_k = 10, .threshold = -2, .largest_first = true},
                                Largest{.top_k = 50}, Largest{.threshold = 3}}) {
    const Csr<T, I> expected = by_sorting(a, b, wanted);
    test::for_each_instruction_set([&] {
      const Csr<T, I> c = multiply_largest(a.view(), b.view(), wanted, {.threads = 3});
      EXPECT_TRUE(c.row_ptr == expected.row_ptr && c.col_idx == expected.col_idx && c.values == expected.values)
          << cols << " columns, top " << wanted.top_k.value_or(-1);
    });
  }
}

TEST(Largest, AreThoseThatSortingFindsOnEveryInstructionSet) {
  expect_largest<double, int>(200, 100, 3000, 5);
  expect_largest<double, std::int64_t>(20, 50, 5000000, 60);
  expect_largest<float, int>(30, 6, 300, 150);
  expect_largest<double, int>(6, 3, 4500, 1500);
}

TEST(Largest, RefuseANegativeCount) {
  const auto a = drawn<double, int>(3, 3, 2, Rows::equal);
  EXPECT_THAT([&] { multiply_largest(a.view(), a.view(), {.top_k = -1}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("top_k is -1")));
}

}  // namespace
}  // namespace sparsewise
