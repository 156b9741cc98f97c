#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "learn/fit.hpp"

namespace sparsewise::learn {
namespace {

using Samples = std::span<std::size_t>;

struct Split {
  double gain = -1;  // The weighted impurity that it removes; negative if there is no split.
  double threshold = 0;
  std::uint32_t input = 0;
  std::uint32_t node = 0;
  Samples samples{};

  bool operator<(const Split& other) const { return gain < other.gain; }
};

double sum(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// What a tree is grown on. A criterion judges a node by the sums of its samples' amounts, one for each class.
struct Sampled {
  const Table& inputs;
  const Table& amounts;

  [[nodiscard]] std::vector<double> totals(Samples samples) const {
    std::vector<double> sums(amounts.columns(), 0.0);
    for (const std::size_t sample : samples) std::ranges::transform(sums, amounts[sample], sums.begin(), std::plus());
    return sums;
  }
};

// The amounts are a sample's weight for its own class, and 0 for the others.
struct Gini {
  static bool is_pure(const std::vector<double>& weights) {
    return std::ranges::count(weights, 0.0) + 1 >= std::ssize(weights);
  }
  // A node's weight times its Gini index is its weight less this.
  static double purity(const std::vector<double>& weights) {
    return std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0) / sum(weights);
  }
  static std::vector<double> shares(std::vector<double> weights, std::size_t, std::span<const double>) {
    const double total = sum(weights);
    for (double& weight : weights) weight /= total;
    return weights;
  }
};

// The amounts are regrets. A leaf costs the least of their sums, but a split that only prepares another would not lower
// that. 1 / sum(1 / regret) is a smooth minimum that it does lower, and for two classes it is the weighted Gini index.
struct LeastRegret {
  static bool is_pure(const std::vector<double>& regrets) { return std::ranges::min(regrets) == 0; }
  static double purity(const std::vector<double>& regrets) {
    constexpr double least = 1e-12;  // A sum that should be 0 may be rounded to below it.
    double inverses = 0;
    for (const double each : regrets) inverses += 1 / std::max(each, least);
    return -1 / inverses;
  }
  // Mean regrets, with the parent's as one more sample. So a choice that is ruinous nearby needs many samples in its
  // favour, and one or two odd ones cannot claim a whole region for it.
  static std::vector<double> shares(std::vector<double> regrets, std::size_t samples, std::span<const double> parent) {
    for (std::size_t k = 0; k < regrets.size(); ++k) {
      regrets[k] = parent.empty() ? regrets[k] / samples : (regrets[k] + parent[k]) / (samples + 1);
    }
    return regrets;
  }
};

template <class Criterion>
Split best_split(const Sampled& examples, Samples samples, const std::vector<double>& totals) {
  Split best{.samples = samples};
  if (Criterion::is_pure(totals)) return best;
  const double before = Criterion::purity(totals);
  std::vector<std::pair<double, std::size_t>> sorted(samples.size());
  for (std::uint32_t input = 0; input < examples.inputs.columns(); ++input) {
    std::ranges::transform(samples, sorted.begin(),
                           [&](std::size_t sample) { return std::pair(examples.inputs[sample][input], sample); });
    std::ranges::sort(sorted);
    std::vector<double> lower(totals.size(), 0.0);
    std::vector<double> upper = totals;
    for (std::size_t k = 0; k + 1 < sorted.size(); ++k) {
      const auto [value, sample] = sorted[k];
      std::ranges::transform(lower, examples.amounts[sample], lower.begin(), std::plus());
      std::ranges::transform(upper, examples.amounts[sample], upper.begin(), std::minus());
      const double next = sorted[k + 1].first;
      if (next == value) continue;
      const double gain = std::max(0.0, Criterion::purity(lower) + Criterion::purity(upper) - before);
      const double middle = std::midpoint(value, next);
      if (gain > best.gain) best = {gain, middle < next ? middle : value, input, 0, samples};
    }
  }
  return best;
}

template <class Criterion>
Cart grow(const Sampled& examples, int most_splits) {
  Cart tree;
  tree.classes = examples.amounts.columns();
  tree.importances.assign(examples.inputs.columns(), 0.0);
  std::priority_queue<Split> splits;
  const auto add_node = [&](Samples samples, std::span<const double> parent) {
    const std::vector<double> totals = examples.totals(samples);
    for (const double share : Criterion::shares(totals, samples.size(), parent)) tree.all_shares.push_back(share);
    Split split = best_split<Criterion>(examples, samples, totals);
    split.node = static_cast<std::uint32_t>(tree.nodes.size());
    tree.nodes.emplace_back();
    if (split.gain >= 0) splits.push(split);
  };

  std::vector<std::size_t> all(examples.amounts.rows());
  std::iota(all.begin(), all.end(), 0);
  add_node(all, {});
  for (int made = 0; made < most_splits && !splits.empty(); ++made) {
    const Split split = splits.top();
    splits.pop();
    tree.nodes[split.node] = {split.threshold, split.input, static_cast<std::uint32_t>(tree.nodes.size())};
    tree.importances[split.input] += split.gain;
    const auto upper = std::ranges::partition(
        split.samples, [&](std::size_t sample) { return examples.inputs[sample][split.input] <= split.threshold; });
    add_node(split.samples.first(split.samples.size() - upper.size()), tree.shares(split.node));
    add_node(split.samples.last(upper.size()), tree.shares(split.node));
  }
  if (const double total = sum(tree.importances); total > 0) {
    for (double& importance : tree.importances) importance /= total;
  }
  return tree;
}

}  // namespace

Cart fit_cart(const Examples& examples, int most_splits) {
  Table weights(examples.classes);
  for (std::size_t sample = 0; sample < examples.labels.size(); ++sample) {
    std::vector<double> own(examples.classes, 0.0);
    own[examples.labels[sample]] = examples.weights[sample];
    weights.add_row(own);
  }
  return grow<Gini>({examples.inputs, weights}, most_splits);
}

Cart fit_regret_cart(const Table& inputs, const Table& regrets, int most_splits) {
  return grow<LeastRegret>({inputs, regrets}, most_splits);
}

}  // namespace sparsewise::learn
