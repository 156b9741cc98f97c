// The two learners of DynaFlow (Yadav and Asgari, 2025). They serve any timing table.
#pragma once

#include "learn/fit.hpp"
#include "train/learner.hpp"

namespace sparsewise::planner {

/// A tree that is stored in 512 bytes or less.
Learner small_tree_learner();

/// The reinforcement-learning agent, to which a table tells only the times of the kernels that it tries.
Learner rl_learner();

/// Whether it is one of these two. Their features are pruned by regret too.
bool trains_on_regret(const Learner& learner);
/// Each feature's share of the regret that a tree removes.
std::vector<double> weigh_by_regret(const Lesson& lesson);

/// The agent that has learned in these situations, starting from `base` if that is not null. Refuses a base that is no
/// agent, or one for other candidates.
std::shared_ptr<const Predictor> train_agent(const Model& model, const Model* base, const learn::Table& situations,
                                             std::span<const double> weights, const learn::Reward& reward,
                                             learn::Schedule schedule);

}  // namespace sparsewise::planner
