// The substitutions follow the tree as the factorisation does: each front has a vector, adds its children's to it on
// the way up, and reads its parent's on the way down. So no two threads write to one place.
// For LDLᴴ the way down works on conjugates, since L⁻ᴴ y is the conjugate of L⁻ᵀ ȳ.
#include <atomic>

#include "base/value_types.hpp"
#include "solve/direct/numeric/blocks.hpp"
#include "solve/direct/numeric/factors.hpp"

namespace sparsewise::solvers::direct {

template <class F>
void Factors<F>::plan_substitutions() {
  constexpr std::int64_t values_per_thread = 60'000;
  vectors_size_ = scratch_size_ = 0;
  for (Front<F>& front : fronts_) {
    front.offset = vectors_size_;
    vectors_size_ += whole_strips<F>(front.rows);
    scratch_size_ = std::max(scratch_size_, std::int64_t{front.candidates} * strip_height<F>);
  }
  solve_threads_ = threads_for(std::ssize(storage_), values_per_thread, analysis_.threads);
  workspace_.resize(vectors_size_ + solve_threads_ * scratch_size_);
  if (!waves_.empty()) return;
  waves_.push_back(analysis_.subtrees);
  // By depth, since siblings are about as large as each other.
  std::vector<int> depths(analysis_.shared.empty() ? 0 : fronts_.size());
  std::vector<std::vector<Range>> levels;
  for (auto index = analysis_.shared.rbegin(); index != analysis_.shared.rend(); ++index) {
    const int parent = analysis_.nodes[*index].parent;
    const int depth = depths[*index] = parent == none ? 0 : depths[parent] + 1;
    if (depth == std::ssize(levels)) levels.emplace_back();
    levels[depth].push_back({*index, *index + 1});
  }
  std::move(levels.rbegin(), levels.rend(), std::back_inserter(waves_));
}

template <class F>
void Factors<F>::forward(int index, const Wide* x, double factor, F* vectors, F* scratch) const {
  const Node& node = analysis_.nodes[index];
  const Front<F>& front = fronts_[index];
  F* vector = vectors + front.offset;
  std::fill_n(vector, whole_strips<F>(front.rows), F{0});
  for (int row = 0; row < node.own; ++row) vector[front.inherited + row] = static_cast<F>(factor * x[node.first + row]);
  for (int child = node.first_child; child != none; child = analysis_.nodes[child].next_sibling) {
    const Front<F>& below = fronts_[child];
    const F* rest = vectors + below.offset + below.pivots;
    for (int row = 0; row < below.rows - below.pivots; ++row) vector[below.places[row]] += rest[row];
  }
  if (const int* origins = front.origins[0]) {
    std::copy_n(vector, front.candidates, scratch);
    for (int row = 0; row < front.candidates; ++row) vector[row] = scratch[origins[row]];
  }
  dense_.forward(front.panel(0), front.rows, front.pivots, vector);
  if (front.couplings != nullptr) std::copy_n(vector, front.pivots, scratch);
  for (int row = 0; row < front.pivots; ++row) vector[row] *= front.inverse[row];
  for (int row = 0; front.couplings != nullptr && row + 1 < front.pivots; ++row) {
    vector[row] += mirrored(front.couplings[row], form_) * scratch[row + 1];
    vector[row + 1] += front.couplings[row] * scratch[row];
  }
  for (int row = 0; row < front.pivots; ++row) vector[row] = mirrored(vector[row], form_);
}

template <class F>
void Factors<F>::backward(int index, Wide* x, double factor, F* vectors, F* scratch) const {
  const Node& node = analysis_.nodes[index];
  const Front<F>& front = fronts_[index];
  F* vector = vectors + front.offset;
  if (node.parent != none) {
    const F* above = vectors + fronts_[node.parent].offset;
    for (int row = front.pivots; row < front.rows; ++row) vector[row] = above[front.places[row - front.pivots]];
  }
  const F* factors = analysis_.sides == 2 ? front.inverse : nullptr;
  dense_.backward(front.panel(1), front.rows, front.pivots, factors, vector, scratch);
  if (const int* origins = front.origins[1]) {
    std::copy_n(vector, front.candidates, scratch);
    for (int row = 0; row < front.candidates; ++row) vector[origins[row]] = scratch[row];
  }
  for (int row = 0; row < node.own; ++row)
    x[node.first + row] = factor * Wide{mirrored(vector[front.inherited + row], form_)};
}

template <class F>
void Factors<F>::solve(Wide* x, double scale) const {
  const std::unique_lock lock(workspace_mutex_, std::try_to_lock);
  Array<F> own(lock.owns_lock() ? 0 : workspace_.size());
  F* vectors = lock.owns_lock() ? workspace_.data() : own.data();
  const auto for_runs = [&](const std::vector<Range>& wave, const auto& body) {
    // Waking another thread takes as long as a small front.
    constexpr int least_shared_rows = 100;
    const bool is_small = &wave != waves_.data() && fronts_[wave[0].begin].rows < least_shared_rows;
    std::atomic<std::size_t> next = 0;
    parallel_team(is_small ? 1 : threads_for(std::ssize(wave), 1, solve_threads_), [&](int worker, int /*team_size*/) {
      const FlushSubnormals flush;
      F* scratch = vectors + vectors_size_ + worker * scratch_size_;
      for (std::size_t run = next++; run < wave.size(); run = next++) body(wave[run], scratch);
    });
  };
  for (const std::vector<Range>& wave : waves_) {
    for_runs(wave, [&](Range run, F* scratch) {
      for (auto index = static_cast<int>(run.begin); index < run.end; ++index) {
        forward(index, x, 1 / scale, vectors, scratch);
      }
    });
  }
  for (auto wave = waves_.rbegin(); wave != waves_.rend(); ++wave) {
    for_runs(*wave, [&](Range run, F* scratch) {
      for (auto index = static_cast<int>(run.end); index-- > run.begin;) backward(index, x, scale, vectors, scratch);
    });
  }
}

#define SW_SUBSTITUTIONS(F)                       \
  template void Factors<F>::plan_substitutions(); \
  template void Factors<F>::solve(DoubleOf<F>*, double) const;
SW_INSTANTIATE(SW_VALUE_TYPES, SW_SUBSTITUTIONS);

}  // namespace sparsewise::solvers::direct
