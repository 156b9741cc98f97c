#include "svm/budget.hpp"

#include <algorithm>
#include <sparsewise/error.hpp>

#include "base/memory.hpp"
#include "base/system.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "svm/landmarks.hpp"
#include "svm/matrices.hpp"

namespace sparsewise::learn::svm {
namespace {

// The search makes groups no larger than this. Its solves then cost about as much as its dot products.
constexpr std::int64_t most_search_rows = 1024;
constexpr int iteration_vectors = 9;

// The numbers that a stage keeps.
struct Need {
  double shared = 0;
  double each_worker = 0;
};

class Estimator {
 public:
  Estimator(const Selection& all, std::span<const System> systems, std::int64_t features, int value_bytes,
            const Settings& settings)
      : all_(all),
        systems_(systems),
        features_(static_cast<double>(features)),
        value_bytes_(value_bytes),
        settings_(settings) {
    const double samples = static_cast<double>(all.back().end) * features_;
    const Selection kept = settings.landmarks > 0 ? share_landmarks(all, settings.landmarks) : all;
    double model = static_cast<double>(kept.back().end) * features_;
    for (const System& system : systems) model += static_cast<double>(system.outputs * system.size(kept));
    // Probabilities take a second model, and a compact one is fitted to a centred copy of the samples.
    lasting_ = samples + (settings.probability ? 2 : 1) * model + (settings.landmarks > 0 ? samples : 0);
    limit_ = settings.memory_limit > 0 ? static_cast<double>(settings.memory_limit) : usable_memory() / 2;
  }

  // The first system is the largest.
  [[nodiscard]] double rows(const Selection& selection, int groups) const {
    double sum = 0;
    for (const int label : systems_[0].classes) sum += static_cast<double>(ceil_div(selection[label].size(), groups));
    return sum;
  }

  [[nodiscard]] Need fit(int groups) const {
    if (settings_.landmarks > 0) return compact();
    if (settings_.group_share) return overlapping();
    const double size = rows(all_, groups);
    const double vectors = systems_[0].sides() * size;
    // Refinement keeps a factor for each group, a panel for each but the first, and the iteration's vectors.
    if (settings_.refine && groups > 1) {
      return {0, (2 * groups - 1) * size * size + 2 * size * features_ + iteration_vectors * groups * vectors};
    }
    return {within_classes(all_, all_, groups, groups), size * size + vectors};
  }

  [[nodiscard]] Need search(int groups) const {
    const Selection training = not_held_out(all_);
    const Selection validation = held_out(all_);
    const double size = rows(training, groups);
    const double margins = most_grid_points * 2.0 * std::ssize(systems_) * systems_[0].outputs * rows(validation, 1);
    return {
        margins + within_classes(training, training, groups, groups) + within_classes(validation, training, 1, groups),
        size * (3 * size + 2 * rows(validation, 1))};
  }

  [[nodiscard]] double bytes(const Need& need, int workers = 1) const {
    return value_bytes_ * (lasting_ + need.shared + workers * need.each_worker);
  }

  [[nodiscard]] bool fits(const Need& need, int workers = 1) const { return bytes(need, workers) <= limit_; }

  void require(const Need& need, int groups) const {
    const std::string what = settings_.landmarks > 0
                                 ? concat(all_.back().end, " samples and ", settings_.landmarks, " landmarks")
                                 : concat(all_.back().end, " samples in ", groups, groups == 1 ? " group" : " groups");
    if (!fits(need)) {
      throw Error(ErrorCode::too_large,
                  concat(what, " need ", bytes_text(bytes(need)), ", but the memory limit is ", bytes_text(limit_)));
    }
    require_memory(bytes(need), what);
  }

  // Whole systems are the better tasks, since they need no barriers, if there are enough to go round.
  [[nodiscard]] Team team(const Need& need) const {
    const int threads = threads_or_default(settings_.threads);
    Team team = std::ssize(systems_) >= 2 * threads && fits(need, threads) ? Team{threads, 1} : Team{1, threads};
    team.spare_bytes = std::max(std::min(limit_, usable_memory() / 2) - bytes(need, team.workers), 0.0) / team.workers;
    return team;
  }

 private:
  // Two factors, the system's landmarks, a strip of kernel values and the iteration's vectors.
  [[nodiscard]] Need compact() const {
    const double size = rows(share_landmarks(all_, settings_.landmarks), 1);
    const double strip = std::min<double>(strip_rows, rows(all_, 1));
    return {0, size * (2 * size + features_ + strip + iteration_vectors * systems_[0].outputs)};
  }

  // One group's samples are gathered.
  [[nodiscard]] Need overlapping() const {
    const Selection own = share_of(all_, *settings_.group_share);
    const double size = rows(own, 1);
    return {static_cast<double>(own.back().end) * features_ + within_classes(own, own, 1, 1),
            size * (size + systems_[0].sides())};
  }

  [[nodiscard]] double within_classes(const Selection& a, const Selection& b, int a_groups, int b_groups) const {
    double sum = 0;
    for (std::size_t label = 0; label < a.size() && systems_.size() > 1; ++label) {
      sum += static_cast<double>(ceil_div(a[label].size(), a_groups) * ceil_div(b[label].size(), b_groups));
    }
    return sum;
  }

  const Selection& all_;
  std::span<const System> systems_;
  double features_;
  int value_bytes_;
  const Settings& settings_;
  double lasting_;  // The caller's samples, and the model.
  double limit_;
};

}  // namespace

Selection held_out(const Selection& all) {
  Selection selection = all;
  for (Range& rows : selection) rows.end = rows.begin + std::min((rows.size() + 2) / 5, most_held_out);
  return selection;
}

Selection not_held_out(const Selection& all) {
  Selection selection = held_out(all);
  for (std::size_t label = 0; label < all.size(); ++label) selection[label] = {selection[label].end, all[label].end};
  return selection;
}

Budget plan_budget(const Selection& all, std::span<const System> systems, std::int64_t features, int value_bytes,
                   const Settings& settings) {
  if (systems.empty()) return {};
  const Estimator estimator(all, systems, features, value_bytes, settings);
  // With more, some group would be empty.
  const int most_groups = static_cast<int>(std::ranges::max(all, {}, &Range::size).size());
  const auto fewest = [&](int from, Need (Estimator::*need)(int) const) {
    const auto counts = std::views::iota(std::min(from, most_groups), most_groups);
    const auto too_few = [&](int groups) { return !estimator.fits((estimator.*need)(groups)); };
    return *std::ranges::partition_point(counts, too_few);
  };
  Budget budget;
  if (settings.groups > 0) {
    budget.groups = settings.group_share ? settings.groups : std::min(settings.groups, most_groups);
  } else if (settings.landmarks == 0 && !estimator.fits(estimator.fit(1))) {
    budget.groups = fewest(2, &Estimator::fit);
  }
  estimator.require(estimator.fit(budget.groups), budget.groups);
  budget.team = estimator.team(estimator.fit(budget.groups));
  if (!settings.searches()) return budget;
  const int cheap = static_cast<int>(ceil_div(systems[0].size(not_held_out(all)), most_search_rows));
  int alike = settings.refine ? 1 : budget.groups;  // The groups that make the search's model like the final one.
  if (settings.group_share) alike = static_cast<int>(std::min<double>(1 / *settings.group_share, most_groups));
  budget.search_groups = fewest(std::max(cheap, alike), &Estimator::search);
  estimator.require(estimator.search(budget.search_groups), budget.search_groups);
  budget.search_team = estimator.team(estimator.search(budget.search_groups));
  return budget;
}

}  // namespace sparsewise::learn::svm
