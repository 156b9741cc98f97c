#include "ops/spgemm/masked.hpp"

#include <algorithm>

#include "base/value_types.hpp"

namespace sparsewise::spgemm {
namespace {

template <class T>
class Masked final : public Worker<T> {
 public:
  Masked(const Operands<T>& operands, const Pattern& mask)
      : operands_(operands), mask_(mask), reached_(operands.b.cols), sums_(operands.b.cols, T{0}) {}

  void count(const Chunk& chunk, Column* lengths) override {
    std::uint8_t* reached = reached_.data();
    for (std::int64_t row = chunk.rows.begin; row < chunk.rows.end; ++row) {
      lengths[row] = 0;
      if (mask_.length(row) == 0) continue;
      for (const Column col : mask_.columns(row)) reached[col] = 0;
      for_each_wanted_product(operands_, row, [=](Column col, T /*product*/) { reached[col] = 1; });
      for (const Column col : mask_.columns(row)) lengths[row] += reached[col];
    }
  }

  void fill(const Chunk& chunk, Result<T>& c) override {
    std::uint8_t* reached = reached_.data();
    T* sums = sums_.data();
    for (std::int64_t row = chunk.rows.begin; row < chunk.rows.end; ++row) {
      const Range entries = c.pattern().entries(row);
      if (entries.size() == 0) continue;
      for (const Column col : mask_.columns(row)) {
        reached[col] = 0;
        sums[col] = 0;
      }
      for_each_wanted_product(operands_, row, [=](Column col, T product) {
        reached[col] = 1;
        sums[col] += product;
      });
      const Column* col = mask_.columns(row).data();
      for (std::int64_t place = entries.begin; place < entries.end; place += reached[*col++]) {
        c.col_idx[place] = *col;
        c.values[place] = sums[*col];
      }
    }
  }

 private:
  const Operands<T>& operands_;
  Pattern mask_;
  // Only the mask's columns are cleared and read. Adding to the others is cheaper than asking.
  Array<std::uint8_t> reached_;
  Array<T> sums_;
};

}  // namespace

template <class T>
Result<T> multiply_masked(const Operands<T>& operands, Budget& budget) {
  budget.take_for_each_thread(operands.b.cols * (sizeof(T) + 1));
  return count_and_fill<T>(operands, budget, [&] { return std::make_unique<Masked<T>>(operands, *operands.mask); });
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, multiply_masked);

}  // namespace sparsewise::spgemm
