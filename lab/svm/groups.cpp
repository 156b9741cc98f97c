#include <algorithm>

#include "base/tasks.hpp"
#include "base/value_types.hpp"
#include "svm/blas.hpp"
#include "svm/matrices.hpp"
#include "svm/stages.hpp"

namespace sparsewise::learn::svm {

template <class T>
void store_group(const System& system, const Selection& all, const Selection& group, Block<T> solved, T scale,
                 Solution<T>& solution) {
  const std::vector<Range> from = system.places(group);
  const std::vector<Range> to = system.places(all);
  const std::vector<double> biases = take_biases(system, solved);
  solution.weights.resize(system.outputs * to.back().end);
  solution.biases.resize(system.outputs);
  for (int output = 0; output < system.outputs; ++output) {
    solution.biases[output] += scale * biases[output];
    for (std::size_t k = 0; k < from.size(); ++k) {
      const std::int64_t skipped = group[system.classes[k]].begin - all[system.classes[k]].begin;
      std::transform(solved[output] + from[k].begin, solved[output] + from[k].end,
                     solution.weights.data() + output * to.back().end + to[k].begin + skipped,
                     [scale](T weight) { return scale * weight; });
    }
  }
}

template <class T>
Weights<T> solve_groups(const Problem<T>& problem, int groups, Team team) {
  const std::int64_t systems = std::ssize(problem.systems);
  Weights<T> weights(systems);
  std::vector<Scratch<T>> rooms(team.workers);
  for (int group = 0; group < groups; ++group) {
    const Selection selection = group_of(problem.all, group, groups);
    const Products<T> products(problem, selection, {}, team);
    for_each_task(systems, team.workers, [&](std::int64_t task, int worker) {
      if (worker == 0) problem.report("training", (group + 1.0 * task / systems) / groups);
      const System& system = problem.systems[task];
      const Block<T> matrix = products.of(system, rooms[worker], team.threads_each);
      apply_own_kernel(problem.kernel(system.parameters.gamma), matrix, problem.norms_of(system, selection).data(),
                       matrix, team.threads_each);
      if (!problem.factor(system, selection, system.parameters.regularization, matrix, team.threads_each)) {
        refuse_indefinite(system.parameters);
      }
      Scratch<T> room;
      const Block<T> solution = room.matrix(system.sides(), matrix.rows);
      problem.fill_labels(system, selection, solution);
      blas::solve(matrix, solution);
      store_group(system, problem.all, selection, solution, T{1} / groups, weights[task]);
    });
  }
  return weights;
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, store_group);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, solve_groups);

}  // namespace sparsewise::learn::svm
