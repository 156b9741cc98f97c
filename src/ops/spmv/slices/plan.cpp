#include "ops/spmv/slices/plan.hpp"

#include <utility>

#include "base/cache.hpp"
#include "base/machine.hpp"
#include "base/slab.hpp"
#include "base/stealing.hpp"
#include "features/value_structure.hpp"
#include "ops/spmv/slices/picks.hpp"

namespace sparsewise::spmv::slices {
namespace {

// Values that repeat, or complex ones that get codes, fill little of their room. Each part that they are cut into
// would need its own dictionary, and in a slab would take a huge page.
template <class T>
bool fills_its_room(const Matrix<T>& a) {
  // Neither pieces nor a slab are of use to fewer.
  constexpr std::int64_t fewest_nonzeros = 1 << 18;
  return RealScalar<T> && a.nnz() >= fewest_nonzeros && sample_value_structure(a).repeated_share < 0.5;
}

// Where a thread finds its values from one call to the next.
enum class Home { core, shared_cache, memory };

Home home_of(std::size_t bytes, int threads) {
  if (bytes / threads <= second_level_bytes() / 2) return Home::core;
  return bytes <= cached_bytes(threads) ? Home::shared_cache : Home::memory;
}

// The farther the values are, the more a step costs what its bytes do: 8 a slot, for a gathered one's 10.
Rules rules_at(Home home) {
  if (home == Home::core) return {.costs = {.twin = 0.3, .diagonal = 0.5, .picked = 0.67}, .spare_diagonals = 4};
  if (home == Home::memory) return {.costs = {.twin = 0.75, .diagonal = 0.75, .picked = 1}, .has_sections = true};
  return {.costs = {.twin = 0.45, .diagonal = 0.625, .picked = 0.76}, .spare_diagonals = 2, .has_sections = true};
}

Rules rules_for(const Pattern& a, std::size_t value_bytes, Shapes shapes, Home home) {
  Rules rules = rules_at(home);
  rules.shapes = shapes;
  rules.has_far_x = a.cols * value_bytes > 3 * second_level_bytes() / 2;
  // Only AVX-512 shuffles two whole packs in one instruction.
  if (shapes == Shapes::all_and_picks && home != Home::memory && instruction_set() == "avx512") {
    allow_picks_that_pay(a, rules);
  }
  return rules;
}

}  // namespace

template <class T>
SlicedPlan<T>::SlicedPlan(const Matrix<T>& a, const Resources& resources, Shapes shapes) : threads_(resources.threads) {
  resources.require(a.nnz() * sizeof(T));
  const bool is_full = fills_its_room(a);
  if (is_full) pieces_ = pieces_per_thread(a.nnz(), threads_);
  const Home home = home_of(a.nnz() * sizeof(T), threads_);
  std::size_t most_bytes = lay_out(a, rules_for(a, sizeof(T), shapes, home));
  // In a cache, padding buys speed. It must not cost the plan its place.
  if (most_bytes > resources.memory && home != Home::memory)
    most_bytes = lay_out(a, rules_for(a, sizeof(T), shapes, Home::memory));
  std::int64_t slots = 0;
  for (const Part& part : parts_) slots += part.layout.counts.values();
  require_fill(a.nnz(), slots);
  resources.require(most_bytes);
  pack(a, is_full);
  allow_fetching();
}

template <class T>
std::size_t SlicedPlan<T>::lay_out(const Matrix<T>& a, const Rules& rules) {
  std::vector<Layout> layouts = arrange_for_threads(a, threads_, pieces_, rules);
  parts_.resize(layouts.size());
  std::size_t value_bytes = 0;
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    parts_[part].layout = std::move(layouts[part]);
    value_bytes += most_bytes_of_values(parts_[part].layout, sizeof(T));
  }
  return bytes_of_parts(parts_) + value_bytes;
}

template <class T>
void SlicedPlan<T>::pack(const Matrix<T>& a, bool in_slab) {
  std::vector<std::size_t> bytes(threads_);
  for (std::size_t index = 0; in_slab && index < parts_.size(); ++index) {
    const Layout& layout = parts_[index].layout;
    bytes[index / pieces_] += layout.index_bytes() + most_bytes_of_values(layout, sizeof(T));
  }
  pack_in_slab(bytes, [&](int thread) {
    for (Part& part : std::span(parts_).subspan(static_cast<std::size_t>(thread) * pieces_, pieces_)) {
      pack_indices(a, part.layout);
      pack_values(a, part.layout, part.values);
    }
  });
}

template <class T>
template <class X>
void SlicedPlan<T>::run(Loop<X> loop, const FetchTrials& trials, const Operands<X>& operands) const {
  trials.run([&](Fetch fetch) {
    const Pass pass{sweeps_.next_is_backward(), fetch};
    for_each_piece(threads_, pieces_,
                   [loop, operands, parts = parts_.data(), pieces = pieces_, pass](int thread, int piece) {
                     const Part& part = parts[thread * pieces + in_turn(piece, pieces, pass.backward)];
                     loop(part.layout, part.values, operands, pass);
                   });
  });
}

template <class T>
void SlicedPlan<T>::allow_fetching() {
  std::size_t streamed = bytes_of_parts(parts_);
  bool has_far_gathers = false;
  for (const Part& part : parts_) {
    streamed -= part.values.repeated_bytes;
    has_far_gathers |= part.layout.has_far_x && part.layout.counts.gathered > part.layout.counts.diagonal;
  }
  const Fetch most = has_far_gathers ? Fetch::streams_and_x : Fetch::streams;
  // In a cache, prefetching costs a tenth.
  real_trials_.allow(Fetch::nothing, has_far_gathers || streamed > cached_bytes(threads_) ? most : Fetch::nothing);
  complex_trials_.allow(Fetch::streams, most);
}

template <class T>
void SlicedPlan<T>::apply(const Operands<T>& operands) const {
  if constexpr (ComplexScalar<T>) {
    apply_complex(operands);
  } else {
    run(real_loop_, real_trials_, operands);
  }
}

template <class T>
void SlicedPlan<T>::apply_complex(const ComplexOperands<T>& operands) const {
  run(complex_loop_, complex_trials_, operands);
}

template <class T>
void SlicedPlan<T>::update_values(const Matrix<T>& a) {
  for_each_piece(threads_, pieces_, [&](int thread, int piece) {
    Part& part = parts_[thread * pieces_ + piece];
    pack_values(a, part.layout, part.values);
  });
  allow_fetching();
}

template <class T>
std::size_t SlicedPlan<T>::bytes() const {
  return bytes_of_parts(parts_);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, SlicedPlan);

}  // namespace sparsewise::spmv::slices
