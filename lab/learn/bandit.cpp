#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/random.hpp"
#include "learn/fit.hpp"
#include "learn/folds.hpp"
#include "learn/regret.hpp"

namespace sparsewise::learn {
namespace {

constexpr std::size_t hidden = Bandit::hidden;
constexpr double last_exploration = 0.05;
constexpr int batch = 32;
// A small table is gone through more often than its epochs say, as a network learns by steps and not by passes.
constexpr std::size_t fewest_replays = 30'000;
// One sample of a far larger regret would throw a step off course.
constexpr double largest_regret = 100;
constexpr float widest_lead = 20;  // Keeps the error of a sure choice from turning subnormal and slow.

// Adam (Kingma and Ba, 2015), with a rate that falls to nothing.
constexpr float first_rate = 2e-3F;
constexpr float mean_decay = 0.9F;
constexpr float square_decay = 0.999F;
constexpr float negligible = 1e-15F;  // Keeps the running means of idle units from turning subnormal and slow.

/// The rewards that the agent has had.
class Memory {
 public:
  Memory(std::size_t situations, std::size_t actions, const Reward& reward)
      : reward_(reward), actions_(actions), rewards_(situations * actions, NAN), least_costs_(situations, 0.0) {}

  /// NaN for an action not yet tried.
  [[nodiscard]] std::span<const double> rewards(std::size_t situation) const {
    return std::span(rewards_).subspan(situation * actions_, actions_);
  }
  [[nodiscard]] std::size_t tries() const { return tries_; }
  /// As `regret` takes it, by what is known so far. Some action must have worked in the situation.
  [[nodiscard]] double size(std::size_t situation) const { return least_costs_[situation] * costed_ / total_cost_; }

  void take(std::size_t situation, std::size_t action) {
    ++tries_;
    const double reward = rewards_[situation * actions_ + action] = reward_(situation, action);
    if (std::isinf(reward)) return;
    const double cost = std::exp(-std::clamp(reward, -largest_reward, largest_reward));
    double& least = least_costs_[situation];
    if (least > 0 && cost >= least) return;
    if (least == 0) ++costed_;
    // Rounding must not leave the sum below one of its terms.
    total_cost_ = std::max(0.0, total_cost_ - least) + cost;
    least = cost;
  }

 private:
  static constexpr double largest_reward = 300;  // So that costs and their sum stay finite and positive.

  const Reward& reward_;
  std::size_t actions_;
  std::vector<double> rewards_;
  std::vector<double> least_costs_;  // 0 where no action has worked.
  double total_cost_ = 0;
  double costed_ = 0;
  std::size_t tries_ = 0;
};

/// Rewards differ far more between situations than between actions, so the agent learns only from two actions in the
/// same situation. The loss is logistic in the difference of their values, and weighted by the regret of taking the
/// worse. At its minimum, the action of the higher value is the one of the lower expected regret.
class Trainer {
 public:
  explicit Trainer(Bandit& agent)
      : agent_(agent), values_(agent.actions), gradient_(agent.weights.size()), mean_(gradient_), square_(gradient_) {}

  /// Valid until the next call.
  std::span<const float> values(std::span<const float> state) {
    agent_.activate(state, units_.data());
    for (std::size_t action = 0; action < values_.size(); ++action)
      values_[action] = agent_.value_of(action, units_.data());
    return values_;
  }

  void learn(const Memory& memory, std::size_t situation, std::span<const float> state, double weight) {
    const std::span<const double> rewards = memory.rewards(situation);
    const auto known = [](double reward) { return std::isnan(reward) ? -HUGE_VAL : reward; };
    const std::size_t best = std::ranges::max_element(rewards, {}, known) - rewards.begin();
    if (!std::isfinite(rewards[best])) return;
    const std::span<const float> worth = values(state);
    blame_.fill(0);
    float errors = 0;
    for (std::size_t action = 0; action < rewards.size(); ++action) {
      if (action == best || std::isnan(rewards[action])) continue;
      const double lost = std::isinf(rewards[action])
                              ? regret(slowdown_of_declining, 0)
                              : regret(std::exp(rewards[best] - rewards[action]), memory.size(situation));
      const double lead = std::min(worth[best] - worth[action], widest_lead);
      const auto error = static_cast<float>(weight * std::min(lost, largest_regret) / (1 + std::exp(lead)));
      add_error(action, error);
      errors += error;
    }
    add_error(best, -errors);
    for (std::size_t unit = 0; unit < hidden; ++unit) blame_[unit] = units_[unit] > 0 ? blame_[unit] : 0;
    for (std::size_t input = 0; input <= state.size(); ++input) {
      const float factor = input < state.size() ? state[input] : 1;
      float* row = &gradient_[input * hidden];
      for (std::size_t unit = 0; unit < hidden; ++unit) row[unit] += factor * blame_[unit];
    }
  }

  void step(double done) {
    const auto steps = static_cast<float>(++steps_);
    const float rate = first_rate * static_cast<float>(1 - done) * std::sqrt(1 - std::pow(square_decay, steps)) /
                       (1 - std::pow(mean_decay, steps));
    for (std::size_t k = 0; k < gradient_.size(); ++k) {
      const float slope = std::exchange(gradient_[k], 0) + negligible;
      mean_[k] = mean_decay * mean_[k] + (1 - mean_decay) * slope;
      square_[k] = square_decay * square_[k] + (1 - square_decay) * slope * slope;
      agent_.weights[k] -= rate * mean_[k] / (std::sqrt(square_[k]) + 1e-6F);
    }
  }

 private:
  void add_error(std::size_t action, float error) {
    const float* weights = &agent_.weights[agent_.action_row(action)];
    float* row = &gradient_[agent_.action_row(action)];
    for (std::size_t unit = 0; unit < hidden; ++unit) {
      row[unit] += error * units_[unit];
      blame_[unit] += error * weights[unit];
    }
    gradient_[agent_.action_row(agent_.actions) + action] += error;
  }

  Bandit& agent_;
  std::vector<float> values_;
  std::array<float, hidden> units_{};
  std::array<float, hidden> blame_{};
  std::vector<float> gradient_;
  std::vector<float> mean_;
  std::vector<float> square_;
  std::int64_t steps_ = 0;
};

// Of the actions not yet tried, the one of the highest value; or any, with the chance `exploration`.
std::size_t next_action(std::span<const double> rewards, std::span<const float> values, double exploration,
                        Random& random) {
  std::vector<std::size_t> untried;
  for (std::size_t action = 0; action < rewards.size(); ++action) {
    if (std::isnan(rewards[action])) untried.push_back(action);
  }
  if (random.uniform() < exploration) return untried[random.below(std::ssize(untried))];
  return std::ranges::max(untried, {}, [&](std::size_t action) { return values[action]; });
}

}  // namespace

Bandit untrained_bandit(const Table& situations, std::size_t actions, std::uint64_t seed) {
  Table inputs(situations.columns());
  for (std::size_t row = 0; row < situations.rows(); ++row) inputs.add_row(Bandit::logarithms(situations[row]));
  Bandit agent{inputs.columns(), actions, fit_scale(inputs)};
  agent.weights.resize(agent.action_row(actions) + actions);
  Random random(seed);
  const double reach = 1 / std::sqrt(agent.inputs + 1.0);
  for (float& weight : std::span(agent.weights).first(agent.action_row(0)))
    weight = static_cast<float>(reach * (2 * random.uniform() - 1));
  return agent;
}

void train_bandit(Bandit& agent, const Table& situations, std::span<const double> weights, const Reward& reward,
                  const Schedule& schedule) {
  const std::size_t count = situations.rows();
  if (count == 0 || agent.actions < 2) return;
  std::vector<std::vector<float>> states(count);
  for (std::size_t row = 0; row < count; ++row) states[row] = agent.state_of(situations[row]);
  Memory memory(count, agent.actions, reward);
  Trainer trainer(agent);
  Random random(schedule.seed + 1);
  const std::vector<std::size_t> order = random_order(count, schedule.seed + 2);
  const std::size_t most_tries = std::max<std::size_t>(2, 2 * count * agent.actions / 3);
  const std::size_t replays = std::max(schedule.epochs * count, fewest_replays);
  std::size_t visits = 0;
  for (std::size_t made = 0; made < replays; ++made) {
    const double done = static_cast<double>(made) / static_cast<double>(replays);
    // The tries are spread over the first half, so that what the agent has learned guides them.
    const double due = std::min(1.0, 2 * done);
    while (static_cast<double>(memory.tries()) <= due * static_cast<double>(most_tries)) {
      const std::size_t tries = visits < count ? 2 : 1;  // One reward alone tells nothing.
      if (memory.tries() + tries > most_tries) break;
      const std::size_t situation = order[visits++ % count];
      const std::span<const float> values = trainer.values(states[situation]);
      const double exploration = std::lerp(schedule.exploration, last_exploration, due);
      if (tries == 2) memory.take(situation, next_action(memory.rewards(situation), values, 0, random));
      memory.take(situation, next_action(memory.rewards(situation), values, exploration, random));
    }
    const std::size_t situation = order[random.below(static_cast<std::int64_t>(std::min(visits, count)))];
    trainer.learn(memory, situation, states[situation], weights.empty() ? 1 : weights[situation]);
    if (made % batch < batch - 1) continue;
    trainer.step(done);
    if (schedule.progress) schedule.progress(done);
  }
}

}  // namespace sparsewise::learn
