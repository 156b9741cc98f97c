// A Nystrom model, solved as in Falkon (Rudi, Carratino and Rosasco, 2017).
//
// With K between samples and landmarks, L between landmarks and C the samples' class weights, the weights solve
// (K^T C K + regularization L) w = K^T C y. Conjugate gradients work on v = U w, where U^T U = L, and never form
// K^T K. The preconditioner is the same system with the landmarks standing in for the samples, each as often as it has
// members: U D U^T + regularization I. A bias is one more feature, which is 1 everywhere and is not regularised.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/tasks.hpp"
#include "base/value_types.hpp"
#include "svm/blas.hpp"
#include "svm/iteration.hpp"
#include "svm/matrices.hpp"
#include "svm/stages.hpp"

namespace sparsewise::learn::svm {
namespace {

using blas::Transposed;

constexpr int most_iterations = 500;
// About the error that is left in a training sample's margin. The landmarks themselves leave far more.
constexpr double tolerance = 1e-3;
// For one output, kernel values are used twice while this many stay in the second-level cache.
constexpr std::int64_t cached_values = 32768;
// For several, BLAS needs this many rows to repay packing the vectors.
constexpr std::int64_t packed_rows = 128;

template <class T>
class Nystrom {
 public:
  Nystrom(const Problem<T>& problem, const Landmarks<T>& landmarks, const System& system, int threads)
      : problem_(problem), system_(system), threads_(threads), kernel_(problem.kernel(system.parameters.gamma)) {
    std::vector<std::int64_t> rows;
    for (int k = 0; k < std::ssize(system.classes); ++k) {
      const int label = system.classes[k];
      const auto weight = static_cast<T>(problem.settings.weight_of(label));
      for (std::int64_t row = landmarks.all[label].begin; row < landmarks.all[label].end; ++row) {
        rows.push_back(row);
        const T* point = landmarks.points()[row];
        norms_.push_back(static_cast<T>(loops<T>().dot(point, point, landmarks.features)));
        roots_.push_back(std::sqrt(weight * static_cast<T>(landmarks.members[row])));
      }
      add_strips(problem.all[label], k, weight);
    }
    points_ = gather_rows(landmarks.points(), rows, points_room_);
    features_ = {system.bias ? 1 : 0, points_.rows + (system.bias ? 1 : 0)};
    factor_landmarks();
    factor_preconditioner();
  }

  Solution<T> solve(Scratch<T>& room, double spare_bytes, const std::function<void()>& tick) {
    KeptTiles<T> kept(room, spare_bytes, std::ssize(strips_), longest_strip_, features_.end);
    Vectors<T> v = through_samples(kept, [](Input<T> /*kernel*/, const Strip& strip, Block<T> labels) {
      for (int k = 0; k < labels.rows; ++k) std::fill_n(labels[k], labels.cols, k == strip.positive_output ? 1 : -1);
    });
    const auto multiply = [&](const Vectors<T>& p, const Vectors<T>& /*mp*/) {
      tick();
      return product(p, kept);
    };
    const auto is_small = [&](double /*rr*/, double rz) { return rz <= tolerance * tolerance * total_weight_; };
    Solution<T> solution;
    solution.convergence = conjugate_gradients<T>(
        {multiply, [&](Vectors<T>& r) { blas::solve<T>(preconditioner_, r.all()); }, is_small, most_iterations}, v);
    blas::back_substitute<T>(factor_, v.part(features_));
    if (!std::ranges::all_of(v.cells, [](T weight) { return std::isfinite(weight); })) {
      refuse_indefinite(system_.parameters);
    }
    for (int output = 0; output < system_.outputs; ++output) {
      const T* own = v.all()[output];
      solution.biases.push_back(system_.bias ? own[0] : 0);
      solution.weights.insert(solution.weights.end(), own + features_.begin, own + features_.end);
    }
    return solution;
  }

 private:
  static constexpr T epsilon = std::numeric_limits<T>::epsilon();

  // Some samples of one class.
  struct Strip {
    Range rows;
    int positive_output;
    T weight;
  };

  void add_strips(Range rows, int positive_output, T weight) {
    const int count = static_cast<int>(ceil_div(rows.size(), strip_rows));
    for (int k = 0; k < count; ++k) {
      const Range own = share(rows.size(), k, count);
      strips_.push_back({{rows.begin + own.begin, rows.begin + own.end}, positive_output, weight});
      longest_strip_ = std::max(longest_strip_, own.size());
    }
    total_weight_ += weight * static_cast<double>(rows.size());
  }

  // The kernel matrix of close landmarks is singular, so it is shifted by what rounding may have taken off.
  void factor_landmarks() {
    factor_ = factor_room_.matrix(points_.rows, points_.rows);
    const auto fill = [&] {
      own_products(points_, factor_, threads_);
      apply_own_kernel(kernel_, factor_, norms_.data(), factor_, threads_);
    };
    factor_shifted(factor_, 0, fill);
  }

  // U is a triangle, so taking its columns a panel at a time leaves a third of the work.
  void factor_preconditioner() {
    preconditioner_ = preconditioner_room_.matrix(features_.end, features_.end);
    const auto fill = [&] {
      for (std::int64_t row = 0; row < features_.end; ++row) {
        std::fill(preconditioner_[row] + row, preconditioner_[row] + features_.end, 0);
      }
      Scratch<T> room;
      for (std::int64_t end = points_.rows; end > 0; end -= strip_rows) {
        const Input<T> panel = scaled_panel({std::max<std::int64_t>(end - strip_rows, 0), end}, room);
        add_own_products(panel, preconditioner_.part({0, panel.rows}, {0, panel.rows}), threads_);
      }
    };
    factor_shifted(preconditioner_, system_.parameters.regularization, fill);
  }

  // Some columns of U D^1/2, under the bias's row, down to their last nonzero.
  Input<T> scaled_panel(Range cols, Scratch<T>& room) const {
    const Block<T> panel = room.matrix(features_.begin + cols.end, cols.size());
    if (system_.bias) std::copy_n(&roots_[cols.begin], cols.size(), panel[0]);
    for (std::int64_t row = 0; row < cols.end; ++row) {
      for (std::int64_t col = cols.begin; col < cols.end; ++col) {
        panel[features_.begin + row][col - cols.begin] = col < row ? 0 : factor_[row][col] * roots_[col];
      }
    }
    return panel;
  }

  // Adds `shift` to the diagonal, and as much more as it takes.
  void factor_shifted(Block<T> matrix, double shift, const std::function<void()>& fill) const {
    for (const double rounding : {1.0 * epsilon, 30.0 * epsilon, 1000.0 * epsilon}) {
      fill();
      double trace = 0;
      for (std::int64_t row = 0; row < matrix.rows; ++row) trace += matrix[row][row];
      if (!std::isfinite(trace)) break;
      const auto added = static_cast<T>(shift + rounding * (trace > 0 ? trace : 1));
      for (std::int64_t row = 0; row < matrix.rows; ++row) matrix[row][row] += added;
      if (cholesky(matrix, threads_)) return;
    }
    refuse_indefinite(system_.parameters);
  }

  void fill_kernel(const Strip& strip, Block<T> values) const {
    const Block<T> own = values.part({0, values.rows}, features_);
    dot_products(problem_.samples.part(strip.rows), points_, own, 1);
    apply_kernel(kernel_, own, &problem_.norms[strip.rows.begin], norms_.data(), own, 1);
    for (std::int64_t row = 0; row < values.rows && system_.bias; ++row) values[row][0] = 1;
  }

  // U^-T K^T C m, where `margins_of(kernel, strip, m)` sets m for some rows of K.
  template <class Margins>
  Vectors<T> through_samples(KeptTiles<T>& kept, const Margins& margins_of) const {
    const int parts = threads_for(std::ssize(strips_), 1, threads_);
    const std::int64_t step = system_.outputs > 1 ? packed_rows : ceil_div(cached_values, 8 * features_.end) * 8;
    std::vector<Vectors<T>> sums(parts, Vectors<T>(system_.outputs, features_.end));
    parallel_for(parts, [&](int part) {
      Scratch<T> spare;
      Scratch<T> room;
      for (std::int64_t index = part; index < std::ssize(strips_); index += parts) {
        const Strip& strip = strips_[index];
        const Input<T> values = kept.get(index, strip.rows.size(), features_.end, spare,
                                         [&](Block<T> empty) { fill_kernel(strip, empty); });
        for (std::int64_t row = 0; row < values.rows; row += step) {
          const Input<T> some = values.part({row, std::min(row + step, values.rows)});
          const Block<T> margins = room.matrix(system_.outputs, some.rows);
          margins_of(some, strip, margins);
          blas::multiply<T>(Transposed::neither, strip.weight, margins, some, 1, sums[part].all());
        }
      }
    });
    for (int part = 1; part < parts; ++part) sums[0].add(sums[part]);
    blas::forward_substitute<T>(factor_, sums[0].part(features_));
    return std::move(sums[0]);
  }

  Vectors<T> product(const Vectors<T>& p, KeptTiles<T>& kept) const {
    Vectors<T> w = p;
    blas::back_substitute<T>(factor_, w.part(features_));
    Vectors<T> q = through_samples(kept, [&](Input<T> kernel, const Strip& /*strip*/, Block<T> margins) {
      blas::multiply<T>(Transposed::second, 1, w.all(), kernel, 0, margins);
    });
    const auto ridge = static_cast<T>(system_.parameters.regularization);
    for (int output = 0; output < system_.outputs; ++output) {
      const T* from = p.part(features_)[output];
      T* to = q.part(features_)[output];
      for (std::int64_t k = 0; k < features_.size(); ++k) to[k] += ridge * from[k];
    }
    return q;
  }

  const Problem<T>& problem_;
  const System& system_;
  int threads_;
  Kernel kernel_;
  Scratch<T> points_room_;
  Scratch<T> factor_room_;
  Scratch<T> preconditioner_room_;
  Input<T> points_;  // The system's own landmarks.
  std::vector<T> norms_;
  std::vector<T> roots_;  // Of D.
  Range features_;        // The landmarks' places among the unknowns. The bias comes before them.
  Block<T> factor_;       // U
  Block<T> preconditioner_;
  std::vector<Strip> strips_;
  std::int64_t longest_strip_ = 0;
  double total_weight_ = 0;
};

}  // namespace

template <class T>
Weights<T> solve_compact(const Problem<T>& problem, const Landmarks<T>& landmarks, Team team) {
  const std::int64_t systems = std::ssize(problem.systems);
  Weights<T> weights(systems);
  std::vector<Scratch<T>> rooms(team.workers);
  for_each_task(systems, team.workers, [&](std::int64_t task, int worker) {
    Nystrom<T> model(problem, landmarks, problem.systems[task], team.threads_each);
    weights[task] = model.solve(rooms[worker], team.spare_bytes, [&] {
      if (worker == 0) problem.report("training", 1.0 * task / systems);
    });
  });
  return weights;
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, solve_compact);

}  // namespace sparsewise::learn::svm
