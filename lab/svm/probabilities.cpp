// Platt's scaling. A model fits its own samples far better than new ones, so the margins come from cross-validation.
#include "svm/probabilities.hpp"

#include <algorithm>
#include <cmath>

#include "base/value_types.hpp"
#include "svm/budget.hpp"

namespace sparsewise::learn::svm {
namespace {

constexpr std::int64_t most_folds = 5;

struct Observation {
  double margin;
  double weight;
  bool is_positive;
};

struct Curve {
  double slope;
  double intercept;
};

// The weighted log loss of a curve, and a weak pull towards 2 m, which are the log odds of a small margin m. The pull
// settles the curve where there are hardly any samples.
class Loss {
 public:
  static constexpr Curve prior{2, 0};

  explicit Loss(std::vector<Observation> seen) : seen_(std::move(seen)) {
    double squares = 0;
    double weights = 0;
    double positives = 0;
    for (const Observation& each : seen_) {
      squares += each.margin * each.margin;
      weights += each.weight;
      positives += each.is_positive ? 1 : 0;
    }
    const auto count = static_cast<double>(seen_.size());
    if (squares > 0) scale = std::sqrt(squares / count);
    for (Observation& each : seen_) each = {each.margin / scale, each.weight * count / weights, each.is_positive};
    // Laplace's rule of succession keeps the slope finite where the classes are separable.
    high_ = (positives + 1) / (positives + 2);
    low_ = 1 / (count - positives + 2);
  }

  [[nodiscard]] double at(const Curve& curve) const {
    double sum = pull / 2 * (std::pow(curve.slope - prior.slope, 2) + std::pow(curve.intercept, 2));
    for (const Observation& each : seen_) {
      const double odds = curve.slope * each.margin + curve.intercept;
      sum += each.weight * (std::max(odds, 0.0) + std::log1p(std::exp(-std::abs(odds))) - target(each) * odds);
    }
    return sum;
  }

  [[nodiscard]] Curve newton_step(const Curve& curve) const {
    Curve gradient{pull * (curve.slope - prior.slope), pull * curve.intercept};
    double by_slopes = pull;
    double by_both = 0;
    double by_intercepts = pull;
    for (const Observation& each : seen_) {
      const double p = 1 / (1 + std::exp(-curve.slope * each.margin - curve.intercept));
      gradient.slope += each.weight * (p - target(each)) * each.margin;
      gradient.intercept += each.weight * (p - target(each));
      const double bend = each.weight * p * (1 - p);
      by_slopes += bend * each.margin * each.margin;
      by_both += bend * each.margin;
      by_intercepts += bend;
    }
    const double determinant = by_slopes * by_intercepts - by_both * by_both;
    return {(by_both * gradient.intercept - by_intercepts * gradient.slope) / determinant,
            (by_both * gradient.slope - by_slopes * gradient.intercept) / determinant};
  }

  double scale = 1;  // The margins have been divided by it.

 private:
  static constexpr double pull = 0.1;

  [[nodiscard]] double target(const Observation& each) const { return each.is_positive ? high_ : low_; }

  std::vector<Observation> seen_;
  double high_ = 1;
  double low_ = 0;
};

// Newton's method, with steps halved until they help.
Curve fit_curve(std::vector<Observation> seen) {
  constexpr int most_trials = 200;
  constexpr double least_step = 1e-6;
  const auto has = [&](bool side) { return std::ranges::count(seen, side, &Observation::is_positive) > 0; };
  if (!has(true) || !has(false)) return Loss::prior;
  const Loss loss(std::move(seen));
  Curve curve = Loss::prior;
  double least = loss.at(curve);
  Curve step = loss.newton_step(curve);
  for (int trial = 0; trial < most_trials && std::hypot(step.slope, step.intercept) > least_step; ++trial) {
    const Curve next{curve.slope + step.slope, curve.intercept + step.intercept};
    if (const double value = loss.at(next); value < least) {
      curve = next;
      least = value;
      step = loss.newton_step(curve);
    } else {
      step = {step.slope / 2, step.intercept / 2};
    }
  }
  return {curve.slope / loss.scale, curve.intercept};
}

// Large classes give enough samples in one fold.
std::int64_t folds_for(const Selection& held) {
  std::int64_t rows = 0;
  std::int64_t wanted = 0;
  for (const Range& own : held) {
    rows += own.size();
    wanted += own.size() > 0 ? most_held_out : 0;
  }
  return rows == 0 ? 0 : std::min(ceil_div(wanted, rows), most_folds);
}

template <class T>
void observe(const SvmModel<T>& model, const DenseView<T>& x, std::span<const std::int64_t> rows, int label,
             double weight, int threads, std::vector<std::vector<Observation>>& seen) {
  std::vector<T> cells;
  for (const std::int64_t row : rows) {
    for (std::int64_t col = 0; col < x.cols; ++col) cells.push_back(x(row, col));
  }
  const std::vector<double> found = margins(model, DenseView<T>{cells.data(), std::ssize(rows), x.cols}, threads);
  for (std::size_t k = 0; k < seen.size(); ++k) {
    const auto& machine = model.machines[k];
    if (machine.first != label && machine.second != label && machine.second != model.rest) continue;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      seen[k].push_back({found[row * seen.size() + k], weight, machine.first == label});
    }
  }
}

}  // namespace

template <class T>
void fit_probabilities(const DenseView<T>& x, std::span<const std::int64_t> order, const Selection& all,
                       const Settings& settings, const Retrain<T>& retrain, SvmModel<T>& model) {
  const Selection first_held = held_out(all);
  std::vector<std::vector<Observation>> seen(model.machines.size());
  for (std::int64_t fold = 0; fold < folds_for(first_held); ++fold) {
    Selection held;
    std::vector<std::int64_t> kept;
    std::vector<std::int64_t> sizes;
    for (std::size_t label = 0; label < all.size(); ++label) {
      const Range own = all[label];
      const auto start = [&](std::int64_t k) { return std::min(own.begin + k * first_held[label].size(), own.end); };
      held.push_back({start(fold), start(fold + 1)});
      kept.insert(kept.end(), order.begin() + own.begin, order.begin() + held.back().begin);
      kept.insert(kept.end(), order.begin() + held.back().end, order.begin() + own.end);
      sizes.push_back(own.size() - held.back().size());
    }
    const SvmModel<T> blind = retrain(kept, selection_of(sizes));
    for (int label = 0; label < std::ssize(all); ++label) {
      if (held[label].size() == 0) continue;
      // A large class has a smaller share of its samples held out, so each of them stands for more.
      const double weight = settings.weight_of(label) * all[label].size() / first_held[label].size();
      observe(blind, x, order.subspan(held[label].begin, held[label].size()), label, weight, settings.threads, seen);
    }
  }
  for (std::size_t k = 0; k < seen.size(); ++k) {
    const Curve curve = fit_curve(std::move(seen[k]));
    model.machines[k].slope = curve.slope;
    model.machines[k].intercept = curve.intercept;
  }
  model.has_probabilities = true;
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, fit_probabilities);

}  // namespace sparsewise::learn::svm
