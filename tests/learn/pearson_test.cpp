#include "pearson/pearson.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <sparsewise/error.hpp>

#include "pearson/ratio.hpp"
#include "support/instruction_sets.hpp"
#include "tables.hpp"

namespace sparsewise::learn {
namespace {

using test::AwkwardTable;

template <class T>
void check_every_layout(std::int64_t rows, std::int64_t cols, bool gaps_in_target) {
  const AwkwardTable<T> table(rows, cols, gaps_in_target);
  std::vector<T> by_columns(rows * cols);
  std::vector<T> spaced(2 * rows * cols);
  Csr<T, int> sparse{cols, rows};
  for (std::int64_t col = 0; col < cols; ++col) {
    for (std::int64_t row = 0; row < rows; ++row) {
      const T value = by_columns[col * rows + row] = spaced[2 * (row * cols + col)] = table.view()(row, col);
      if (value == 0) continue;
      sparse.col_idx.push_back(static_cast<int>(row));
      sparse.values.push_back(value);
    }
    sparse.row_ptr.push_back(static_cast<int>(sparse.values.size()));
  }
  test::for_each_instruction_set([&] {
    for (const int threads : {1, 3}) {
      table.expect(pearson(table.view(), table.target, threads));
      table.expect(pearson(DenseView<T>{by_columns.data(), rows, cols, 1, rows}, table.target, threads));
      table.expect(pearson(DenseView<T>{spaced.data(), rows, cols, 2 * cols, 2}, table.target, threads));
    }
  });
  table.expect(pearson(sparse.view(), table.target, 3));
}

TEST(Pearson, MatchesTheDefinitionInEveryLayout) {
  for (const auto& [rows, cols] : {std::pair(1, 3), {2, 13}, {37, 45}, {35, 4200}, {17001, 13}}) {
    for (const bool gaps_in_target : {false, true}) {
      SCOPED_TRACE(testing::Message() << rows << " x " << cols << ", gaps in the target: " << gaps_in_target);
      check_every_layout<float>(rows, cols, gaps_in_target);
      check_every_layout<double>(rows, cols, gaps_in_target);
    }
  }
}

TEST(Pearson, GivesTheSameInBatchesOfAnySize) {
  const AwkwardTable<double> table(101, 24, true);
  for (const std::int64_t batch : {1, 7, 64}) {
    PearsonStream stream(24);
    for (std::int64_t row = 0; row < 101; row += batch) {
      const Range rows{row, std::min<std::int64_t>(row + batch, 101)};
      stream.add(table.view().part(rows, {0, 24}), std::span(table.target).subspan(row, rows.size()));
    }
    table.expect(stream.correlations());
  }
}

TEST(CorrelationRatio, IsTheSizeOfPearsonsRForTwoClasses) {
  const AwkwardTable<double> table(301, 24, false);
  std::vector<int> labels;
  std::vector<double> target;
  for (int row = 0; row < 301; ++row) {
    labels.push_back(row % 7 == 3 ? -1 : 2 * (row % 3 == 1));
    target.push_back(labels.back() < 0 ? std::nan("") : labels.back());
  }
  const std::vector<Correlation> expected = pearson(table.view(), target);
  RatioStream stream(24);
  for (int row = 0; row < 301; row += 7) stream.add(table.view().part({row, row + 7}, {0, 24}), {&labels[row], 7});
  for (const std::vector<Correlation>& found : {correlation_ratio(table.view(), labels), stream.correlations()}) {
    for (std::size_t col = 0; col < expected.size(); ++col) {
      EXPECT_EQ(found[col].pairs, expected[col].pairs);
      const double r = std::abs(expected[col].r);
      EXPECT_TRUE(std::isnan(r) ? std::isnan(found[col].r) : std::abs(found[col].r - r) < 1e-10) << "column " << col;
    }
  }
}

TEST(Pearson, RanksByAbsoluteValueWithUndefinedLast) {
  const std::vector<Correlation> correlations{{std::nan(""), 3}, {0.5, 3}, {0, 3}, {-0.9, 3}, {-0.5, 3}};
  EXPECT_EQ(rank(correlations), (std::vector<std::size_t>{3, 1, 4, 2, 0}));
}

TEST(Pearson, RefusesATargetOfAnotherLength) {
  const std::vector<double> values{1, 2, 3};
  EXPECT_THROW(pearson(DenseView<double>{values.data(), 1, 3}, values), Error);
}

}  // namespace
}  // namespace sparsewise::learn
