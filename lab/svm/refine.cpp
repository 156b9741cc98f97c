// The exact answer without the whole kernel matrix, by conjugate gradients.
//
// The first group is eliminated exactly: with A_00 = R^T R and Q_g = R^-T A_0g, the others are left with the Schur
// complement S_gh = A_gh - Q_g^T Q_h. A random group spans the kernel's large eigenvalues, so what S has between groups
// is small, and its diagonal blocks precondition it well. Those of A itself take several times the iterations.
// Only R, Q and the factors of S_gg must be kept.
#include <algorithm>
#include <cmath>

#include "base/tasks.hpp"
#include "base/value_types.hpp"
#include "svm/blas.hpp"
#include "svm/iteration.hpp"
#include "svm/matrices.hpp"
#include "svm/stages.hpp"

namespace sparsewise::learn::svm {
namespace {

using blas::Transposed;

constexpr int most_iterations = 1000;
// Of the residual, against the labels. Rounding in the kernel values leaves nothing to gain below it.
template <class T>
constexpr double tolerance = sizeof(T) == 4 ? 1e-4 : 1e-10;
// A tile of this side stays in the second-level cache.
constexpr std::int64_t tile_rows = 384;

template <class T>
class Refinement {
 public:
  Refinement(const Problem<T>& problem, const System& system, int groups, int threads)
      : problem_(problem), system_(system), threads_(threads), groups_(groups) {
    for (int group = 0; group < groups; ++group) place(group);
    Scratch<T> first_room;
    Scratch<T> room;
    const Input<T> first = gather(groups_[0].places, first_room);
    factor(groups_[0], first, first);
    for (Group& group : others()) factor(group, gather(group.places, room), first);
  }

  Convergence solve(Solution<T>& solution, Scratch<T>& room, double spare_bytes, const std::function<void()>& tick) {
    const Group& first = groups_[0];
    Vectors<T> w = zeros();
    for (const Group& group : groups_) problem_.fill_labels(system_, group.selection, w.part(group.places));
    Vectors<T> head(w.count, first.places.size());
    for (std::int64_t k = 0; k < w.count; ++k) std::swap_ranges(w.all()[k], w.all()[k] + head.length, head.all()[k]);
    blas::forward_substitute<T>(first.factor, head.all());
    for (const Group& group : others()) {
      blas::multiply<T>(Transposed::neither, -1, head.all(), group.panel, 1, w.part(group.places));
    }

    KeptTiles<T> kept(room, spare_bytes, tiles_, longest_run_, longest_run_);
    const double most_squares = tolerance<T> * tolerance<T> * static_cast<double>(w.length);
    const auto multiply = [&](const Vectors<T>& p, const Vectors<T>& mp) {
      tick();
      return product(p, mp, kept);
    };
    const Convergence convergence =
        conjugate_gradients<T>({multiply, [&](Vectors<T>& r) { precondition(r); },
                                [&](double rr, double /*rz*/) { return rr <= most_squares; }, most_iterations},
                               w);

    for (const Group& group : others()) {
      blas::multiply<T>(Transposed::second, -1, w.part(group.places), group.panel, 1, head.all());
    }
    blas::back_substitute<T>(first.factor, head.all());
    for (std::int64_t k = 0; k < w.count; ++k) std::copy_n(head.all()[k], head.length, w.all()[k]);
    store_group<T>(system_, problem_.all, problem_.all, in_class_order(w).all(), 1, solution);
    return convergence;
  }

 private:
  struct Group {
    Selection selection;
    Range places;  // Among the system's samples, in group order.
    Scratch<T> factor_room;
    Scratch<T> panel_room;
    Block<T> factor;
    Block<T> panel;  // Q_g
  };

  // Some samples of one group.
  struct Run {
    int group;
    Range places;
  };

  std::span<Group> others() { return std::span(groups_).subspan(1); }
  [[nodiscard]] Vectors<T> zeros() const { return {system_.sides(), std::ssize(rows_)}; }

  void place(int number) {
    Group& group = groups_[number];
    group.selection = group_of(problem_.all, number, static_cast<int>(groups_.size()));
    const std::int64_t start = std::ssize(rows_);
    for (const int label : system_.classes) {
      for (std::int64_t row = group.selection[label].begin; row < group.selection[label].end; ++row) {
        rows_.push_back(row);
        norms_.push_back(problem_.norms[row]);
      }
    }
    group.places = {start, std::ssize(rows_)};
    const int runs = number == 0 ? 0 : static_cast<int>(ceil_div(group.places.size(), tile_rows));
    tiles_ += runs * std::ssize(runs_);
    for (int run = 0; run < runs; ++run) {
      const Range own = share(group.places.size(), run, runs);
      runs_.push_back({number, {start + own.begin, start + own.end}});
      longest_run_ = std::max(longest_run_, own.size());
    }
  }

  Input<T> gather(Range places, Scratch<T>& room) const {
    return gather_rows(problem_.samples, std::span(rows_).subspan(places.begin, places.size()), room);
  }

  void kernel_between(Input<T> a, Range a_places, Input<T> b, Range b_places, Block<T> values, int threads) const {
    dot_products(a, b, values, threads);
    apply_kernel(problem_.kernel(system_.parameters.gamma), values, norms_.data() + a_places.begin,
                 norms_.data() + b_places.begin, values, threads);
  }

  void factor(Group& group, Input<T> samples, Input<T> first_samples) {
    const Group& first = groups_[0];
    group.factor = group.factor_room.matrix(samples.rows, samples.rows);
    own_products(samples, group.factor, threads_);
    apply_own_kernel(problem_.kernel(system_.parameters.gamma), group.factor, norms_.data() + group.places.begin,
                     group.factor, threads_);
    if (&group != &first) {
      group.panel = group.panel_room.matrix(first_samples.rows, samples.rows);
      kernel_between(first_samples, first.places, samples, group.places, group.panel, threads_);
      eliminate(first.factor, group.panel, group.factor, threads_);
    }
    if (!problem_.factor(system_, group.selection, system_.parameters.regularization, group.factor, threads_)) {
      refuse_indefinite(system_.parameters);
    }
  }

  void precondition(Vectors<T>& r) {
    for_each_task(std::ssize(others()), threads_, [&](std::int64_t group, int /*worker*/) {
      blas::solve<T>(others()[group].factor, r.part(others()[group].places));
    });
  }

  // S p, where `mp` has what the diagonal blocks give.
  Vectors<T> product(const Vectors<T>& p, const Vectors<T>& mp, KeptTiles<T>& kept) {
    const int parts = threads_for(tiles_, 1, threads_);
    std::vector<Vectors<T>> sums(parts, zeros());
    parallel_for(parts, [&](int part) { add_tiles(p, part, parts, kept, sums[part]); });
    Vectors<T> q = mp;
    for (const Vectors<T>& sum : sums) q.add(sum);
    subtract_panels(p, q);
    return q;
  }

  // Adds one part of A_gh p_h for all g and h that differ. Each tile above the diagonal serves as its mirror image too.
  void add_tiles(const Vectors<T>& p, int part, int parts, KeptTiles<T>& kept, Vectors<T>& sum) const {
    Scratch<T> a_room;
    Scratch<T> b_room;
    Scratch<T> spare;
    std::int64_t next = 0;
    for (const Run& a : runs_) {
      Input<T> a_samples;
      for (const Run& b : runs_) {
        if (a.group >= b.group || next++ % parts != part) continue;
        const Input<T> tile = kept.get(next - 1, a.places.size(), b.places.size(), spare, [&](Block<T> values) {
          if (a_samples.rows == 0) a_samples = gather(a.places, a_room);
          kernel_between(a_samples, a.places, gather(b.places, b_room), b.places, values, 1);
        });
        blas::multiply<T>(Transposed::second, 1, p.part(b.places), tile, 1, sum.part(a.places));
        blas::multiply<T>(Transposed::neither, 1, p.part(a.places), tile, 1, sum.part(b.places));
      }
    }
  }

  // q_g -= Q_g^T Q_h p_h for all h but g.
  void subtract_panels(const Vectors<T>& p, Vectors<T>& q) {
    Vectors<T> total(p.count, groups_[0].places.size());
    std::vector<Vectors<T>> own(others().size(), total);
    for_each_task(std::ssize(own), threads_, [&](std::int64_t g, int /*worker*/) {
      blas::multiply<T>(Transposed::second, 1, p.part(others()[g].places), others()[g].panel, 1, own[g].all());
    });
    for (const Vectors<T>& each : own) total.add(each);
    for_each_task(std::ssize(own), threads_, [&](std::int64_t g, int /*worker*/) {
      std::ranges::transform(total.cells, own[g].cells, own[g].cells.begin(), std::minus());
      blas::multiply<T>(Transposed::neither, -1, own[g].all(), others()[g].panel, 1, q.part(others()[g].places));
    });
  }

  [[nodiscard]] Vectors<T> in_class_order(const Vectors<T>& w) const {
    Vectors<T> ordered = zeros();
    std::vector<Range> to = system_.places(problem_.all);
    for (const Group& group : groups_) {
      const std::vector<Range> from = system_.places(group.selection);
      for (std::size_t k = 0; k < from.size(); ++k) {
        for (std::int64_t side = 0; side < w.count; ++side) {
          std::copy_n(w.part(group.places)[side] + from[k].begin, from[k].size(), ordered.all()[side] + to[k].begin);
        }
        to[k].begin += from[k].size();
      }
    }
    return ordered;
  }

  const Problem<T>& problem_;
  const System& system_;
  int threads_;
  std::vector<Group> groups_;
  std::vector<std::int64_t> rows_;  // The problem's row for each place.
  std::vector<T> norms_;
  std::vector<Run> runs_;  // Of every group but the first.
  std::int64_t longest_run_ = 0;
  std::int64_t tiles_ = 0;
};

}  // namespace

template <class T>
Weights<T> refine(const Problem<T>& problem, int groups, Team team) {
  const std::int64_t systems = std::ssize(problem.systems);
  Weights<T> weights(systems);
  std::vector<Scratch<T>> rooms(team.workers);
  for_each_task(systems, team.workers, [&](std::int64_t task, int worker) {
    Refinement<T> refinement(problem, problem.systems[task], groups, team.threads_each);
    weights[task].convergence = refinement.solve(weights[task], rooms[worker], team.spare_bytes, [&] {
      if (worker == 0) problem.report("refining", 1.0 * task / systems);
    });
  });
  return weights;
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, refine);

}  // namespace sparsewise::learn::svm
