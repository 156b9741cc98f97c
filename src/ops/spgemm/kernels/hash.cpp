// Row by row with a hash table that is sized for each row (Nagasaka, Matsuoka, Azad and Buluc, 2018).
// Its memory follows the longest row instead of the width, so it wins on long rows of very wide results.
// It declines if the table for the longest row would take too much memory.
#include <algorithm>
#include <bit>

#include "ops/spgemm/masked.hpp"

namespace sparsewise::spgemm {
namespace {

// A table at most half full.
std::size_t slots_for(std::int64_t keys) { return std::bit_ceil<std::size_t>(2 * std::max<std::int64_t>(keys, 2)); }

template <class T>
class Hash final : public Worker<T> {
 public:
  Hash(const Operands<T>& operands, std::size_t slots) : operands_(operands), keys_(slots), sums_(slots) {}

  /// The most columns that a row's table has to hold.
  static std::int64_t most_keys(const Layout& operands, std::int64_t row) {
    return operands.mask ? operands.mask->length(row)
                         : std::min(products_of(operands.a, operands.a.entries(row), operands.b), operands.b.cols);
  }

  void count(const Chunk& chunk, Column* lengths) override {
    for (std::int64_t row = chunk.rows.begin; row < chunk.rows.end; ++row) {
      start(row, most_keys(operands_, row));
      Column length = 0;
      for_each_wanted_product(operands_, row, [&](Column col, T /*product*/) { length += claim(find(col), col); });
      lengths[row] = length;
    }
  }

  void fill(const Chunk& chunk, Result<T>& c) override {
    for (std::int64_t row = chunk.rows.begin; row < chunk.rows.end; ++row) {
      const Range entries = c.pattern().entries(row);
      start(row, operands_.mask ? most_keys(operands_, row) : entries.size());
      std::fill_n(sums_.begin(), last_slot_ + 1, T{0});
      Column* next = c.col_idx.data() + entries.begin;
      for_each_wanted_product(operands_, row, [&](Column col, T product) {
        const std::size_t slot = find(col);
        if (claim(slot, col)) *next++ = col;
        sums_[slot] += keys_[slot] == empty ? T{0} : product;
      });
      std::sort(c.col_idx.data() + entries.begin, next);
      for (std::int64_t k = entries.begin; k < entries.end; ++k) c.values[k] = sums_[find(c.col_idx[k])];
    }
  }

 private:
  // A mask's column is in the table from the start, with this bit set until a product reaches it.
  static constexpr std::uint32_t unreached = 1U << 31;
  static constexpr std::uint32_t empty = ~0U;

  void start(std::int64_t row, std::int64_t keys) {
    last_slot_ = slots_for(keys) - 1;
    shift_ = std::countl_zero(std::uint64_t{last_slot_});
    std::fill_n(keys_.begin(), last_slot_ + 1, empty);
    if (!operands_.mask) return;
    for (const Column col : operands_.mask->columns(row)) keys_[find(col)] = col | unreached;
  }

  // Fibonacci hashing spreads the regular strides of meshes, which low bits alone would pile up.
  [[nodiscard]] std::size_t find(std::uint32_t col) const {
    std::size_t slot = col * std::uint64_t{0x9e3779b97f4a7c15} >> shift_;
    while ((keys_[slot] & ~unreached) != col && keys_[slot] != empty) slot = (slot + 1) & last_slot_;
    return slot;
  }

  // Whether this is the first product of an entry of the result.
  bool claim(std::size_t slot, std::uint32_t col) {
    if (keys_[slot] != (operands_.mask ? col | unreached : empty)) return false;
    keys_[slot] = col;
    return true;
  }

  const Operands<T>& operands_;
  Array<std::uint32_t> keys_;
  Array<T> sums_;
  std::size_t last_slot_ = 0;
  int shift_ = 0;
};

template <class T>
Result<T> multiply(const Operands<T>& operands, Budget& budget) {
  std::vector<std::int64_t> keys(operands.chunks.size() + 1, 0);
  for_each_chunk(operands.chunks, operands.threads, [&](int /*thread*/, const Chunk& chunk) {
    std::int64_t most = 0;
    for (std::int64_t row = chunk.rows.begin; row < chunk.rows.end; ++row) {
      most = std::max(most, Hash<T>::most_keys(operands, row));
    }
    keys[chunk.index] = most;
  });
  const std::size_t slots = slots_for(std::ranges::max(keys));
  budget.take_for_each_thread(slots * (sizeof(Column) + sizeof(T)));
  return count_and_fill<T>(operands, budget, [&] { return std::make_unique<Hash<T>>(operands, slots); });
}

AllRoutines routines() {
  return {ValueTypes{}, []<class T>(T /*type*/) { return Routines<T>{multiply<T>}; }};
}

}  // namespace

Kernel hash_kernel() { return {{"hash"}, routines, true}; }

}  // namespace sparsewise::spgemm
