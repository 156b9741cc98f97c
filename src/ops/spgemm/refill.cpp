// New values for a known pattern, for kernels that have no way of their own.
#include <algorithm>
#include <cstdint>

#include "ops/spgemm/masked.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spgemm/refill.cpp"
#include <hwy/foreach_target.h>

#include "ops/spgemm/scatter-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spgemm::HWY_NAMESPACE {
namespace {

/// Finds each product's place by binary search, in no memory at all.
template <class T>
class SearchRows {
 public:
  explicit SearchRows(const Operands<T>& operands) : operands_(operands) {}

  void compute(const Chunk& chunk, const Pattern& c, T* to) const {
    for (std::int64_t row = chunk.rows.begin; row < chunk.rows.end; ++row) {
      const std::span<const Column> cols = c.columns(row);
      T* sums = to + c.row_ptr[row];
      std::fill_n(sums, cols.size(), T{0});
      for_each_wanted_product(operands_, row, [&](Column col, T product) {
        const auto at = std::ranges::lower_bound(cols, col);
        if (at != cols.end() && *at == col) sums[at - cols.begin()] += product;
      });
    }
  }

 private:
  const Operands<T>& operands_;
};

/// Remembers where each product of a batch goes, so that its rows need no loops of their own.
template <class T>
class ReplayRows {
 public:
  using Place = std::uint16_t;
  /// For each chunk. The first run over a chunk records them.
  using Places = std::vector<Array<Place>>;

  static std::size_t bytes(const Layout& operands) {
    std::size_t places = operands.threads * operands.b.cols;
    for (const Chunk& chunk : operands.chunks) places += suits_batches(chunk) ? chunk.products : 0;
    return places * sizeof(Place) + operands.threads * ScatterRows<T>::bytes(operands);
  }

  ReplayRows(const Operands<T>& operands, Places& places) : operands_(operands), places_(places) {}

  HWY_NOINLINE void compute(const Chunk& chunk, const Pattern& c, T* to) {
    Array<Place>& places = places_[chunk.index];
    if (places.empty() && suits_batches(chunk)) record(chunk, c, places);
    const Place* next = places.data();
    const auto loaded = [&](Range rows) HWY_ATTR {
      T* sums = to + c.row_ptr[rows.begin];
      std::fill(sums, to + c.row_ptr[rows.end], T{0});
      const int count = batch_.start(rows.end);
#pragma GCC unroll 4
      for (int k = 0; k < count; ++k) add_number(load_number(batch_.products + k), sums + next[k]);
      next += count;
    };
    const auto alone = [&](std::int64_t row) HWY_ATTR {
      if (sums_.empty()) sums_.assign(c.cols, T{0});
      scatter_row(operands_, row, sums_.data(), [](std::int64_t /*col*/) {});
      gather_sums(c.col_idx, c.entries(row), sums_.data(), to);
    };
    for_each_batch<values>(operands_, chunk, batch_, loaded, alone);
  }

 private:
  void record(const Chunk& chunk, const Pattern& c, Array<Place>& places) {
    place_of_.resize(c.cols);
    places.resize(chunk.products);
    Place* next = places.data();
    const auto loaded = [&](Range rows) {
      const std::int64_t first = c.row_ptr[rows.begin];
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        for (std::int64_t k = c.row_ptr[row]; k < c.row_ptr[row + 1]; ++k) place_of_[c.col_idx[k]] = k - first;
        for (int k = batch_.start(row); k < batch_.start(row + 1); ++k) *next++ = place_of_[batch_.cols[k]];
      }
    };
    for_each_batch<columns>(operands_, chunk, batch_, loaded, [](std::int64_t /*row*/) {});
  }

  const Operands<T>& operands_;
  Places& places_;
  Array<Place> place_of_;
  Array<T> sums_;
  Batch<T> batch_;
};

template <class T>
std::unique_ptr<Refill<T>> make_refill(const Operands<T>& operands, const Pattern& c, Budget& budget) {
  using Replay = ReplayRows<T>;
  if (!operands.mask && budget.fits(Replay::bytes(operands))) {
    budget.take(Replay::bytes(operands));
    const auto places = std::make_shared<typename Replay::Places>(operands.chunks.size());
    return std::make_unique<RefillByRows<T, Replay>>(
        operands, c, [&operands, places] { return std::make_unique<Replay>(operands, *places); });
  }
  if (budget.fits(operands.threads * ScatterRows<T>::bytes(operands))) {
    budget.take_for_each_thread(ScatterRows<T>::bytes(operands));
    return std::make_unique<RefillByRows<T, ScatterRows<T>>>(
        operands, c, [&operands] { return std::make_unique<ScatterRows<T>>(operands); });
  }
  return std::make_unique<RefillByRows<T, SearchRows<T>>>(
      operands, c, [&operands] { return std::make_unique<SearchRows<T>>(operands); });
}

AllRoutines general_routines() {
  return {ValueTypes{}, []<class T>(T /*type*/) { return Routines<T>{nullptr, make_refill<T>}; }};
}

}  // namespace
}  // namespace sparsewise::spgemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spgemm {

HWY_EXPORT(general_routines);

template <class T>
std::unique_ptr<Refill<T>> general_refill(const Operands<T>& operands, const Pattern& c, Budget& budget) {
  return HWY_DYNAMIC_DISPATCH(general_routines)().template get<T>().refill(operands, c, budget);
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, general_refill);

}  // namespace sparsewise::spgemm
#endif
