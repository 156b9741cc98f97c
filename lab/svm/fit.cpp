// Checks the input, lays the samples out, and runs the stages.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <sparsewise/error.hpp>
#include <utility>

#include "base/stopwatch.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "base/value_types.hpp"
#include "matrix/check.hpp"
#include "svm/blas.hpp"
#include "svm/budget.hpp"
#include "svm/ls_svm.hpp"
#include "svm/order.hpp"
#include "svm/probabilities.hpp"
#include "svm/samples.hpp"
#include "svm/stages.hpp"

namespace sparsewise::learn::svm {
namespace {

constexpr double default_regularization = 0.1;

void require(bool holds, const std::string& rule) {
  if (!holds) throw Error(ErrorCode::invalid_argument, rule);
}

void check_settings(const Settings& settings) {
  const auto positive = [](double value) { return value > 0 && std::isfinite(value); };
  require(positive(settings.gamma.value_or(1)), "gamma must be positive");
  require(positive(settings.regularization.value_or(1)), "the regularization must be positive");
  require(settings.degree >= 1, "the degree must be at least 1");
  require(settings.groups >= 0, "the number of groups cannot be negative");
  require(settings.device == Device::cpu || !settings.refine, "the refinement runs only on the CPU");
  require(std::ranges::all_of(settings.class_weights, positive), "class weights must be positive");
  require(settings.landmarks >= 0, "the number of landmarks cannot be negative");
  if (settings.landmarks > 0) {
    require(settings.groups <= 1 && !settings.refine && !settings.group_share,
            "landmarks take the place of groups, so give neither groups nor refinement with them");
    require(settings.device == Device::cpu, "a model with landmarks is fitted only on the CPU");
  }
  if (settings.group_share) {
    require(*settings.group_share > 0 && *settings.group_share <= 1, "a group's share must be above 0 and at most 1");
    require(settings.groups > 0, "a group's share needs the number of groups too");
    require(!settings.refine, "the refinement needs groups that do not overlap, so give no share with it");
  }
}

Selection rows_of_classes(std::span<const int> labels) {
  const auto [least, most] = std::ranges::minmax(labels);
  require(least >= 0, "labels count from 0");
  if (most >= most_classes) {
    throw Error(ErrorCode::too_large, concat("there are ", most + 1LL, " classes, but the limit is ", most_classes));
  }
  std::vector<std::int64_t> counts(most + 1);
  for (const int label : labels) ++counts[label];
  return selection_of(counts);
}

// The largest first, which shares the work out best.
std::vector<System> systems_of(const Selection& all, const Settings& settings) {
  std::vector<int> present;
  for (int label = 0; label < std::ssize(all); ++label) {
    if (all[label].size() > 0) present.push_back(label);
  }
  require(settings.landmarks == 0 || settings.landmarks >= std::ssize(present),
          concat(present.size(), " classes need at least as many landmarks"));
  if (settings.one_vs_all && present.size() > 2) return {{present, static_cast<int>(present.size()), settings.bias}};
  std::vector<System> systems;
  for (std::size_t first = 0; first < present.size(); ++first) {
    for (std::size_t second = first + 1; second < present.size(); ++second) {
      systems.push_back({{present[first], present[second]}, 1, settings.bias});
    }
  }
  std::ranges::stable_sort(systems, std::greater(), [&](const System& pair) {
    return all[pair.classes[0]].size() + all[pair.classes[1]].size();
  });
  return systems;
}

// Distances from centred samples do not cancel. The other kernels would change with the centre.
template <class T>
std::vector<T> centre_of(const DenseView<T>& x, KernelType kernel) {
  std::vector<double> sums(x.cols);
  for (std::int64_t row = 0; row < x.rows; ++row) {
    double all = 0;
    for (std::int64_t col = 0; col < x.cols; ++col) {
      sums[col] += x(row, col);
      all += x(row, col) * T{0};
    }
    if (all != 0) refuse_sample(row);
  }
  for (double& sum : sums) sum = kernel == KernelType::gaussian ? sum / static_cast<double>(x.rows) : 0;
  return {sums.begin(), sums.end()};
}

template <class T>
std::vector<T> lay_out(const DenseView<T>& x, std::span<const std::int64_t> order, SvmModel<T>& model, int threads) {
  const std::int64_t count = std::ssize(order);
  model.samples.resize(count * x.cols);
  std::vector<T> norms(count);
  const int parts = threads_for(count * x.cols, 65536, threads);
  parallel_for(parts, [&](int part) {
    const Range rows = share(count, part, parts);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      norms[row] = centre_sample<T>(x, order[row], model.centre, &model.samples[row * x.cols]);
    }
  });
  return norms;
}

// For the Gaussian kernel this gamma is 2 over the mean squared distance.
template <class T>
Parameters first_parameters(const Problem<T>& problem) {
  const double mean_norm = std::accumulate(problem.norms.begin(), problem.norms.end(), 0.0) / problem.samples.rows;
  const double gamma = mean_norm > std::numeric_limits<T>::min() ? 1 / mean_norm : 1;
  const Settings& settings = problem.settings;
  return {settings.kernel == KernelType::linear ? gamma : settings.gamma.value_or(gamma),
          settings.regularization.value_or(default_regularization)};
}

template <class T>
void add_machines(const std::vector<System>& systems, Weights<T> weights, SvmModel<T>& model) {
  for (std::size_t k = 0; k < systems.size(); ++k) {
    const System& system = systems[k];
    const std::vector<T> own = std::move(weights[k].weights);
    const std::size_t size = own.size() / system.outputs;
    for (int output = 0; output < system.outputs; ++output) {
      model.machines.push_back({system.classes[output],
                                system.outputs == 1 ? system.classes[1] : model.rest,
                                system.parameters.gamma,
                                system.parameters.regularization,
                                {own.begin() + output * size, own.begin() + (output + 1) * size},
                                weights[k].biases[output]});
    }
  }
  std::ranges::sort(model.machines, {}, [](const auto& machine) { return std::pair(machine.first, machine.second); });
}

std::vector<std::int64_t> starts_of(const Selection& all) {
  std::vector<std::int64_t> starts{0};
  for (const Range& rows : all) starts.push_back(rows.end);
  return starts;
}

template <class T>
Weights<T> solve_samples(const Problem<T>& problem, const Budget& budget) {
  const Settings& settings = problem.settings;
  if (settings.group_share) return solve_overlapping(problem, budget.groups, budget.team);
  if (settings.refine && budget.groups > 1) return refine(problem, budget.groups, budget.team);
  if (settings.device == Device::cuda) return solve_groups_on_gpu(problem, budget.groups);
  return solve_groups(problem, budget.groups, budget.team);
}

// Trains on all of the caller's rows, and then for probabilities on some of them, with the same parameters.
template <class T>
class Trainer {
 public:
  Trainer(const DenseView<T>& x, const Selection& all, const Settings& settings)
      : x_(x),
        settings_(settings),
        systems_(systems_of(all, settings)),
        budget_(plan_budget(all, systems_, x.cols, sizeof(T), settings)),
        centre_(centre_of(x, settings.kernel)) {}

  Fit<T> train(std::span<const std::int64_t> order, const Selection& all) {
    const int threads = threads_or_default(settings_.threads);
    Fit<T> result{{.groups = budget_.groups}, {}};
    SvmModel<T>& model = result.model;
    model.kernel = settings_.kernel;
    model.degree = settings_.degree;
    model.centre = centre_;
    model.class_starts = starts_of(all);
    std::vector<T> norms = lay_out(x_, order, model, threads);
    if (systems_.empty()) return result;

    Problem<T> problem{settings_, {model.samples.data(), std::ssize(order), x_.cols}, std::move(norms), all, systems_};
    if (!std::exchange(has_parameters_, true)) choose_parameters(problem, result);
    Weights<T> weights;
    if (settings_.landmarks > 0) {
      Landmarks<T> landmarks = find_landmarks(problem, threads);
      weights = solve_compact(problem, landmarks, budget_.team);
      model.samples = std::move(landmarks.cells);
      model.class_starts = starts_of(landmarks.all);
      result.landmarks = model.class_starts.back();
    } else {
      weights = solve_samples(problem, budget_);
    }
    for (const Solution<T>& solution : weights) {
      result.iterations = std::max(result.iterations, solution.convergence.iterations);
      result.converged = result.converged && solution.convergence.converged;
    }
    add_machines(systems_, std::move(weights), model);
    return result;
  }

 private:
  void choose_parameters(Problem<T>& problem, Outcome& outcome) {
    const Parameters first = first_parameters(problem);
    for (System& system : problem.systems) system.parameters = first;
    if (settings_.searches()) {
      const Stopwatch searching;
      search(problem, budget_.search_groups, budget_.search_team);
      outcome.search_groups = budget_.search_groups;
      outcome.search_seconds = searching.seconds();
    }
    systems_ = problem.systems;
  }

  DenseView<T> x_;
  const Settings& settings_;
  std::vector<System> systems_;
  Budget budget_;
  std::vector<T> centre_;
  bool has_parameters_ = false;
};

}  // namespace

template <Scalar T>
Fit<T> fit(const DenseView<T>& x, std::span<const int> labels, const Settings& settings) {
  const Stopwatch clock;
  check_settings(settings);
  require(x.rows > 0 && x.cols > 0, "training needs at least one sample and one feature");
  check_length("the labels", labels.size(), x.rows, "one for each sample");
  const Selection all = rows_of_classes(labels);
  require(settings.class_weights.empty() || settings.class_weights.size() >= all.size(), "a class has no weight");
  Trainer<T> trainer(x, all, settings);
  std::optional<blas::SingleThreaded> single_threaded;
  if (settings.device == Device::cpu || settings.searches()) single_threaded.emplace();

  std::vector<std::int64_t> order = shuffled_order(labels, all, settings.seed);
  if (settings.low_discrepancy) spread_evenly(x, all, settings.seed, threads_or_default(settings.threads), order);
  Fit<T> result = trainer.train(order, all);
  if (settings.probability) {
    const auto retrain = [&](auto rows, const Selection& by_class) { return trainer.train(rows, by_class).model; };
    fit_probabilities<T>(x, order, all, settings, retrain, result.model);
  }
  result.fit_seconds = clock.seconds() - result.search_seconds;
  return result;
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, fit);

}  // namespace sparsewise::learn::svm
