#include "pearson/mrmr.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "matrix/check.hpp"

namespace sparsewise::learn {
namespace {

// In a mean over many chosen columns a copy of one would hardly show, so copies are marked apart.
constexpr double least_r_of_copy = 0.99;

struct Candidate {
  std::size_t column;
  double relevance;
  double overlap = 0;  // The sum of its absolute r with the chosen columns.
  bool is_copy = false;
};

}  // namespace

std::vector<Selected> select_mrmr(std::span<const double> relevance, std::size_t count,
                                  const CorrelateWith& correlate) {
  std::vector<Candidate> left;
  for (std::size_t column = 0; column < relevance.size(); ++column) {
    if (!std::isnan(relevance[column])) left.push_back({column, std::abs(relevance[column])});
  }
  std::vector<Selected> chosen;
  const auto redundancy = [&](const Candidate& each) { return each.overlap / std::max<std::size_t>(chosen.size(), 1); };
  while (chosen.size() < count && !left.empty()) {
    if (!chosen.empty()) {
      const std::vector<Correlation> found = correlate(chosen.back().column);
      check_length("the correlations", found.size(), std::ssize(relevance), "one for each column");
      for (Candidate& each : left) {
        const double r = std::abs(found[each.column].r);
        if (std::isnan(r)) continue;  // The two do not both vary on the rows that they share.
        each.overlap += r;
        each.is_copy = each.is_copy || r >= least_r_of_copy;
      }
    }
    const auto best = std::ranges::max_element(
        left, {}, [&](const Candidate& each) { return std::pair(!each.is_copy, each.relevance - redundancy(each)); });
    chosen.push_back({best->column, redundancy(*best)});
    left.erase(best);
  }
  return chosen;
}

}  // namespace sparsewise::learn
