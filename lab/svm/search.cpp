// The grid search. Dot products are computed once for the whole grid, and kernel values once for each gamma.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/tasks.hpp"
#include "base/value_types.hpp"
#include "svm/blas.hpp"
#include "svm/budget.hpp"
#include "svm/matrices.hpp"
#include "svm/stages.hpp"

namespace sparsewise::learn::svm {
namespace {

// With fewer, a sample's neighbours lie far nearer than the mean distance, so much narrower kernels can be the best.
constexpr std::int64_t many_features = 64;

struct Grid {
  std::vector<double> gammas;
  std::vector<double> regularizations;

  [[nodiscard]] std::int64_t size() const { return std::ssize(gammas) * std::ssize(regularizations); }
};

template <class T>
Grid grid_of(const Problem<T>& problem) {
  const Settings& settings = problem.settings;
  const auto [gamma, regularization] = problem.systems[0].parameters;
  Grid grid{{gamma}, {regularization}};
  const bool linear = settings.kernel == KernelType::linear;
  if (!settings.gamma && !linear) {
    const bool wide = settings.kernel == KernelType::gaussian && problem.samples.cols < many_features;
    grid.gammas =
        wide ? std::vector{1.0 / 16, 0.25, 1.0, 4.0, 16.0, 64.0} : std::vector{0.125, 0.25, 0.5, 1.0, 2.0, 4.0};
    for (double& factor : grid.gammas) factor *= gamma;
  }
  // The other kernels' diagonals are about 1 by the choice of gamma.
  const double diagonal = linear ? 1 / gamma : 1;
  if (!settings.regularization) {
    grid.regularizations = {1e-3 * diagonal, 1e-2 * diagonal, 0.1 * diagonal, diagonal, 10 * diagonal};
  }
  return grid;
}

template <class T>
class Search {
 public:
  Search(const Problem<T>& problem, int groups, Team team)
      : problem_(problem),
        grid_(grid_of(problem)),
        validation_(held_out(problem.all)),
        groups_(groups),
        tried_(problem.settings.landmarks > 0 ? 1 : groups),
        team_(team),
        rooms_(team.workers) {
    for (const System& system : problem.systems) {
      margins_.emplace_back(grid_.size() * system.outputs * system.size(validation_));
    }
  }

  [[nodiscard]] int tried() const { return tried_; }

  void add_group(int group) {
    const Selection training = group_of(not_held_out(problem_.all), groups_ - tried_ + group, groups_);
    const Products<T> own(problem_, training, {}, team_);
    const Products<T> across(problem_, validation_, training, team_);
    const std::int64_t systems = std::ssize(problem_.systems);
    for_each_task(systems, team_.workers, [&](std::int64_t task, int worker) {
      if (worker == 0) problem_.report("searching", (group + 1.0 * task / systems) / tried_);
      const System& system = problem_.systems[task];
      Rooms& rooms = rooms_[worker];
      try_grid(task, training, own.of(system, rooms.products, team_.threads_each),
               across.of(system, rooms.products_across, team_.threads_each), rooms);
    });
  }

  // Counting errors would leave many ties and much noise, so this takes the least squared hinge loss.
  [[nodiscard]] Parameters best(std::size_t task) const {
    const System& system = problem_.systems[task];
    const std::vector<Range> places = system.places(validation_);
    Parameters chosen = system.parameters;
    if (places.back().end == 0) return chosen;
    double least = std::numeric_limits<double>::infinity();
    const double* margin = margins_[task].data();
    for (const double gamma : grid_.gammas) {
      for (const double regularization : grid_.regularizations) {
        double loss = 0;
        for (int output = 0; output < system.outputs; ++output) {
          for (int k = 0; k < std::ssize(places); ++k) {
            const double weight = problem_.settings.weight_of(system.classes[k]);
            for (std::int64_t row = 0; row < places[k].size(); ++row, ++margin) {
              loss += weight * std::pow(std::max(1 - (k == output ? *margin : -*margin), 0.0), 2);
            }
          }
        }
        if (loss < least) {
          least = loss;
          chosen = {gamma, regularization};
        }
      }
    }
    return chosen;
  }

 private:
  struct Rooms {
    Scratch<T> products;
    Scratch<T> products_across;
    Scratch<T> kernel;
    Scratch<T> kernel_across;
    Scratch<T> factor;
    Scratch<T> solution;
  };

  void try_grid(std::int64_t task, const Selection& training, Input<T> own, Input<T> across, Rooms& rooms) {
    const System& system = problem_.systems[task];
    const std::vector<T> norms = problem_.norms_of(system, training);
    const std::vector<T> held_norms = problem_.norms_of(system, validation_);
    const Block<T> kernel = rooms.kernel.matrix(own.rows, own.cols);
    const Block<T> kernel_across = rooms.kernel_across.matrix(across.rows, across.cols);
    const Block<T> factor = rooms.factor.matrix(own.rows, own.cols);
    const Block<T> solution = rooms.solution.matrix(system.sides(), own.rows);
    const int threads = team_.threads_each;
    const auto dot = loops<T>().dot;
    double* margins = margins_[task].data();
    for (const double gamma : grid_.gammas) {
      apply_own_kernel(problem_.kernel(gamma), own, norms.data(), kernel, threads);
      apply_kernel(problem_.kernel(gamma), across, held_norms.data(), norms.data(), kernel_across, threads);
      for (const double regularization : grid_.regularizations) {
        copy_triangle(kernel, factor);
        if (problem_.factor(system, training, regularization, factor, threads)) {
          problem_.fill_labels(system, training, solution);
          blas::solve(factor, solution);
          const std::vector<double> biases = take_biases(system, solution);
          for (std::int64_t row = 0; row < across.rows; ++row) {
            for (int output = 0; output < system.outputs; ++output) {
              const double margin = dot(kernel_across[row], solution[output], own.rows) + biases[output];
              margins[output * across.rows + row] += margin / tried_;
            }
          }
        } else {
          std::fill_n(margins, system.outputs * across.rows, std::numeric_limits<double>::quiet_NaN());
        }
        margins += system.outputs * across.rows;
      }
    }
  }

  const Problem<T>& problem_;
  Grid grid_;
  Selection validation_;
  int groups_;
  // For a compact model, trying all groups would take many times as long as the fit. The last one has every class.
  int tried_;
  Team team_;
  std::vector<Rooms> rooms_;
  std::vector<std::vector<double>> margins_;  // For each system: by grid point, output and held-out sample.
};

}  // namespace

template <class T>
void search(Problem<T>& problem, int groups, Team team) {
  Search<T> trials(problem, groups, team);
  for (int group = 0; group < trials.tried(); ++group) trials.add_group(group);
  for (std::size_t task = 0; task < problem.systems.size(); ++task)
    problem.systems[task].parameters = trials.best(task);
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, search);

}  // namespace sparsewise::learn::svm
