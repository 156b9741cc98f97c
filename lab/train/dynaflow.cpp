#include "train/dynaflow.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "learn/regret.hpp"
#include "plan/predictors/classifying.hpp"

namespace sparsewise::planner {
namespace {

// An agent that knows something already explores less.
constexpr double later_exploration = 0.5;

// The candidates by their mean share of the best speed.
std::vector<std::uint8_t> order_of(const Lesson& lesson) {
  std::vector<std::uint8_t> order(lesson.merits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::uint8_t k) { return lesson.merits[k]; });
  return order;
}

// Each row's regret of each candidate, times the row's weight. One that declines gives way to the best on the whole.
learn::Table regrets_of(const Lesson& lesson) {
  const std::vector<double>& least = lesson.least_seconds;
  const double mean = std::accumulate(least.begin(), least.end(), 0.0) / static_cast<double>(least.size());
  learn::Table regrets(lesson.merits.size());
  for (std::size_t row = 0; row < least.size(); ++row) {
    const std::span<const double> speeds = lesson.speeds[row];
    std::size_t fallback = lesson.examples.labels[row];
    for (std::size_t k = 0; k < speeds.size(); ++k) {
      if (speeds[k] > 0 && lesson.merits[k] > lesson.merits[fallback]) fallback = k;
    }
    std::vector<double> own;
    for (const double speed : speeds) {
      const double slowdown = speed > 0 ? 1 / speed : learn::slowdown_of_declining / speeds[fallback];
      own.push_back(lesson.examples.weights[row] * learn::regret(slowdown, least[row] / mean));
    }
    regrets.add_row(own);
  }
  return regrets;
}

std::shared_ptr<const Predictor> fit_small_tree(const Lesson& lesson, const LearnerSettings& settings) {
  std::vector<std::string> families;
  for (const TimingTable::Row* row : lesson.rows) families.push_back(row->family);
  return std::make_shared<SmallTreePredictor>(learn::fit_small_tree(lesson.examples.inputs, regrets_of(lesson),
                                                                    families, order_of(lesson), settings.max_splits));
}

std::shared_ptr<const Predictor> fit_rl(const Lesson& lesson, const LearnerSettings& settings) {
  const auto reward = [&](std::size_t row, std::size_t kernel) {
    return std::log(lesson.speeds[row][kernel] / lesson.least_seconds[row]);
  };
  return train_agent(lesson.model, settings.base.get(), lesson.examples.inputs, lesson.examples.weights, reward,
                     {.epochs = settings.epochs, .seed = settings.seed});
}

}  // namespace

bool trains_on_regret(const Learner& learner) {
  return learner.name == small_tree_learner().name || learner.name == rl_learner().name;
}

std::vector<double> weigh_by_regret(const Lesson& lesson) {
  return learn::fit_regret_cart(lesson.examples.inputs, regrets_of(lesson), LearnerSettings().max_splits).importances;
}

Learner small_tree_learner() { return {"small-tree", fit_small_tree}; }

Learner rl_learner() { return {"rl", fit_rl, true}; }

std::shared_ptr<const Predictor> train_agent(const Model& model, const Model* base, const learn::Table& situations,
                                             std::span<const double> weights, const learn::Reward& reward,
                                             learn::Schedule schedule) {
  using Agent = Classifying<learn::Bandit>;
  learn::Bandit agent = learn::untrained_bandit(situations, model.candidates.size(), schedule.seed);
  if (base != nullptr) {
    const auto* earlier = dynamic_cast<const Agent*>(base->predictor.get());
    if (earlier == nullptr || base->candidates != model.candidates) {
      throw Error(ErrorCode::invalid_argument,
                  concat("the model to go on from must be of the kind rl, for ", join(model.candidates, ", ")));
    }
    agent = earlier->classifier();
    schedule.exploration = later_exploration;
  }
  learn::train_bandit(agent, situations, weights, reward, schedule);
  return std::make_shared<Agent>("rl", std::move(agent), std::vector<double>(model.candidates.size(), 0.0));
}

}  // namespace sparsewise::planner
