// Groups that are drawn each on its own, so that they may overlap. Each is gathered, and solved as a whole problem.
#include <algorithm>
#include <numeric>

#include "base/random.hpp"
#include "base/value_types.hpp"
#include "svm/stages.hpp"

namespace sparsewise::learn::svm {
namespace {

// The problem's row for each of the group's. With low discrepancy any run of a class is spread evenly, so the groups
// are runs from evenly spaced starts, which also uses each sample about equally often.
std::vector<std::int64_t> draw(const Selection& all, const Selection& own, double start, bool low_discrepancy,
                               Random& random) {
  std::vector<std::int64_t> members;
  for (std::size_t label = 0; label < all.size(); ++label) {
    std::vector<std::int64_t> rows(all[label].size());
    std::iota(rows.begin(), rows.end(), all[label].begin);
    if (low_discrepancy) std::ranges::rotate(rows, rows.begin() + static_cast<std::int64_t>(start * std::ssize(rows)));
    for (std::int64_t k = 0; k < own[label].size(); ++k) {
      if (!low_discrepancy) std::swap(rows[k], rows[k + random.below(std::ssize(rows) - k)]);
      members.push_back(rows[k]);
    }
  }
  return members;
}

template <class T>
void add_group(const System& system, const Selection& all, const Selection& own, std::span<const std::int64_t> members,
               const Solution<T>& found, int groups, Solution<T>& sum) {
  const std::vector<Range> places = system.places(all);
  sum.weights.resize(system.outputs * places.back().end);
  sum.biases.resize(system.outputs);
  const T* weight = found.weights.data();
  for (int output = 0; output < system.outputs; ++output) {
    sum.biases[output] += found.biases[output] / groups;
    for (std::size_t k = 0; k < places.size(); ++k) {
      const int label = system.classes[k];
      const std::int64_t offset = output * places.back().end + places[k].begin - all[label].begin;
      for (std::int64_t row = own[label].begin; row < own[label].end; ++row) {
        sum.weights[offset + members[row]] += *weight++ / static_cast<T>(groups);
      }
    }
  }
}

}  // namespace

template <class T>
Weights<T> solve_overlapping(const Problem<T>& problem, int groups, Team team) {
  Settings settings = problem.settings;
  const Selection own = share_of(problem.all, *settings.group_share);
  Random random(~settings.seed);                          // The seed itself has shuffled the samples.
  Array<T> cells(own.back().end * problem.samples.cols);  // Without gaps, as a GPU takes them.
  const Block<T> gathered{cells.data(), own.back().end, problem.samples.cols};
  Weights<T> weights(problem.systems.size());
  for (int group = 0; group < groups; ++group) {
    settings.progress = [&](std::string_view stage, double done) { problem.report(stage, (group + done) / groups); };
    const auto members = draw(problem.all, own, 1.0 * group / groups, settings.low_discrepancy, random);
    Problem<T> part{settings, gathered, {}, own, problem.systems};
    for (std::int64_t row = 0; row < gathered.rows; ++row) {
      std::copy_n(problem.samples[members[row]], gathered.cols, gathered[row]);
      part.norms.push_back(problem.norms[members[row]]);
    }
    const Weights<T> found =
        settings.device == Device::cuda ? solve_groups_on_gpu(part, 1) : solve_groups(part, 1, team);
    for (std::size_t task = 0; task < found.size(); ++task) {
      add_group(problem.systems[task], problem.all, own, members, found[task], groups, weights[task]);
    }
  }
  return weights;
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, solve_overlapping);

}  // namespace sparsewise::learn::svm
