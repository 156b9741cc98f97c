#include <algorithm>
#include <functional>
#include <sparsewise/error.hpp>
#include <utility>

#include "base/text.hpp"
#include "learn/fit.hpp"
#include "learn/folds.hpp"

namespace sparsewise::learn {
namespace {

constexpr std::size_t split_bytes = sizeof(float) + 3;
constexpr std::size_t counts_bytes = 2;
constexpr std::size_t most_inputs = 256;
constexpr int leaf = SmallTree::leaf;
constexpr int folds = 5;

std::size_t choice_at(const Cart& cart, std::size_t node) {
  return std::ranges::min_element(cart.shares(node)) - cart.shares(node).begin();
}

// Adds a sample's regret under the tree's first 0, 1, 2... splits. Split k makes the nodes 2k + 1 and 2k + 2.
void add_regrets(const Cart& cart, std::span<const double> input, std::span<const double> regrets,
                 std::vector<double>& by_splits) {
  std::size_t at = 0;
  for (std::size_t splits = 0; splits < by_splits.size(); ++splits) {
    const Cart::Node& node = cart.nodes[at];
    if (node.lower != 0 && node.lower < 2 * splits) at = node.lower + (input[node.input] <= node.threshold ? 0 : 1);
    by_splits[splits] += regrets[choice_at(cart, at)];
  }
}

// The last splits fit single products, and may send a whole unseen family to a dataflow that is ruinous for it.
int validated_splits(const Table& inputs, const Table& regrets, std::span<const std::string> groups, int most_splits) {
  const std::vector<int> fold_of = grouped_folds(groups, folds);
  if (std::ranges::count(fold_of, folds - 1) == 0) return most_splits;
  std::vector<double> by_splits(most_splits + 1, 0.0);
  for (int fold = 0; fold < folds; ++fold) {
    Table seen_inputs(inputs.columns());
    Table seen_regrets(regrets.columns());
    for (std::size_t row = 0; row < inputs.rows(); ++row) {
      if (fold_of[row] == fold) continue;
      seen_inputs.add_row(inputs[row]);
      seen_regrets.add_row(regrets[row]);
    }
    const Cart cart = fit_regret_cart(seen_inputs, seen_regrets, most_splits);
    for (std::size_t row = 0; row < inputs.rows(); ++row) {
      if (fold_of[row] == fold) add_regrets(cart, inputs[row], regrets[row], by_splits);
    }
  }
  return static_cast<int>(std::ranges::min_element(by_splits) - by_splits.begin());
}

}  // namespace

SmallTree fit_small_tree(const Table& inputs, const Table& regrets, std::span<const std::string> groups,
                         std::vector<std::uint8_t> order, int most_splits) {
  if (regrets.columns() > leaf || inputs.columns() > most_inputs) {
    throw Error(ErrorCode::too_large,
                concat("a small tree takes ", leaf, " classes and ", most_inputs, " features at most"));
  }
  Table rounded(inputs.columns());
  for (std::size_t row = 0; row < inputs.rows(); ++row) {
    std::vector<double> input(inputs.columns());
    std::ranges::transform(inputs[row], input.begin(), SmallTree::as_float);
    rounded.add_row(input);
  }
  const auto room = static_cast<int>((SmallTree::most_bytes - counts_bytes - regrets.columns()) / split_bytes);
  const int splits = validated_splits(rounded, regrets, groups, std::min(most_splits, room));
  const Cart cart = fit_regret_cart(rounded, regrets, splits);

  SmallTree tree;
  tree.order = std::move(order);
  // A split with one class on both sides is left out.
  const std::function<std::uint8_t(std::size_t)> link_to = [&](std::size_t at) -> std::uint8_t {
    const Cart::Node& node = cart.nodes[at];
    if (node.lower == 0) return leaf + choice_at(cart, at);
    const std::uint8_t lower = link_to(node.lower);
    const std::uint8_t upper = link_to(node.lower + 1);
    if (lower == upper) return lower;
    tree.splits.push_back({static_cast<float>(node.threshold), static_cast<std::uint8_t>(node.input), lower, upper});
    return tree.splits.size() - 1;
  };
  tree.root = link_to(0);
  return tree;
}

}  // namespace sparsewise::learn
