// A class is halved again and again, which lines its samples up with neighbours together. Sample i of that line is
// then sorted by the fraction of i / phi, where phi is the golden ratio. Any interval of those fractions picks places
// along the line with at most three different gaps, all of like size.
#include "svm/order.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/random.hpp"
#include "base/tasks.hpp"
#include "base/value_types.hpp"

namespace sparsewise::learn::svm {
namespace {

using Keyed = std::pair<double, std::int64_t>;  // A row, after what it is sorted by.

// Each cut is across the line between two random samples, which tends to follow the directions of most variance.
template <class T>
void line_up(const DenseView<T>& x, std::span<Keyed> rows, Random& random) {
  if (rows.size() <= 2) return;
  check_interrupt();
  const std::int64_t first = random.below(std::ssize(rows));
  const std::int64_t from = rows[first].second;
  const std::int64_t to = rows[(first + 1 + random.below(std::ssize(rows) - 1)) % std::ssize(rows)].second;
  for (auto& [key, row] : rows) {
    double sum = 0;
    for (std::int64_t col = 0; col < x.cols; ++col) sum += (1.0 * x(to, col) - x(from, col)) * x(row, col);
    key = std::isnan(sum) ? 0 : sum;  // Values that overflow are refused later.
  }
  std::ranges::sort(rows);
  line_up(x, rows.first(rows.size() / 2), random);
  line_up(x, rows.subspan(rows.size() / 2), random);
}

}  // namespace

std::vector<std::int64_t> shuffled_order(std::span<const int> labels, const Selection& all, std::uint64_t seed) {
  std::vector<std::int64_t> order(labels.size());
  std::vector<std::int64_t> placed(all.size());
  Random random(seed);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    std::int64_t* own = &order[all[labels[row]].begin];
    const std::int64_t count = placed[labels[row]]++;
    own[count] = static_cast<std::int64_t>(row);
    std::swap(own[count], own[random.below(count + 1)]);
  }
  return order;
}

template <class T>
void spread_evenly(const DenseView<T>& x, const Selection& all, std::uint64_t seed, int threads,
                   std::vector<std::int64_t>& order) {
  for_each_task(std::ssize(all), threads, [&](std::int64_t label, int /*worker*/) {
    const std::span own = std::span(order).subspan(all[label].begin, all[label].size());
    std::vector<Keyed> rows;
    for (const std::int64_t row : own) rows.emplace_back(0, row);
    Random random(Random(seed).next() + label);
    line_up<T>(x, rows, random);
    double fraction = random.uniform();
    for (auto& [key, row] : rows) key = fraction = std::fmod(fraction + std::numbers::phi, 1.0);
    std::ranges::sort(rows);
    std::ranges::transform(rows, own.begin(), &Keyed::second);
  });
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, spread_evenly);

}  // namespace sparsewise::learn::svm
