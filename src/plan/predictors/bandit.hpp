// DynaFlow's agent (Yadav and Asgari, 2025): a network with one hidden layer that learns the value of each action.
// One decision with an immediate reward is a contextual bandit, so there is no discount.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plan/predictors/standard_scale.hpp"

namespace sparsewise::learn {

struct Bandit {
  static constexpr std::size_t hidden = 1024;

  std::size_t inputs = 0;
  std::size_t actions = 0;
  StandardScale scale{};
  /// In rows of `hidden`: one for each input, the biases, one for each action. Then the actions' biases.
  std::vector<float> weights{};

  /// For each action, its value. Only their order has a meaning.
  [[nodiscard]] std::vector<double> scores(std::span<const double> input) const;

  void write(std::string& bytes) const;
  static Bandit read(std::string_view& bytes, std::size_t inputs, std::size_t actions);

  // The steps of `scores`, which training takes one by one.
  static std::vector<double> logarithms(std::span<const double> input);
  [[nodiscard]] std::vector<float> state_of(std::span<const double> input) const;
  void activate(std::span<const float> state, float* units) const;
  [[nodiscard]] float value_of(std::size_t action, const float* units) const;
  [[nodiscard]] std::size_t action_row(std::size_t action) const { return (inputs + 1 + action) * hidden; }
};

}  // namespace sparsewise::learn
