// The inner product: each entry of the result is a row of A, spread over an array, times a column of B.
// It tries every pair that the mask stores, or every pair of all, and needs no sorting. It wins under a mask
// that is sparse against the product. It declines if it would try far more pairs than there are products.
#include <algorithm>
#include <sparsewise/error.hpp>

#include "base/text.hpp"
#include "matrix/intersect.hpp"
#include "matrix/transpose.hpp"
#include "ops/spgemm/kernel.hpp"

namespace sparsewise::spgemm {
namespace {

/// B by columns. Its values are numbers of B's entries, so it stays right when those change.
using ColumnsOfB = Transposed<std::int64_t>;

template <class T>
class Inner final : public Worker<T> {
 public:
  Inner(const Operands<T>& operands, const ColumnsOfB& b)
      : operands_(operands), b_(b.matrix()), stored_(operands.a.cols, 0), row_(operands.a.cols, T{0}) {}

  void count(const Chunk& chunk, Column* lengths) override {
    for_each_row(chunk, [&](std::int64_t row) {
      lengths[row] = 0;
      for_each_entry(row, [&](Column /*col*/) { ++lengths[row]; });
    });
  }

  void fill(const Chunk& chunk, Result<T>& c) override {
    Column* next = c.col_idx.data() + c.pattern().row_ptr[chunk.rows.begin];
    for_each_row(chunk, [&](std::int64_t row) {
      for_each_entry(row, [&](Column col) { *next++ = col; });
      write_values(row, c.pattern(), c.values.data());
    });
  }

  void compute(const Chunk& chunk, const Pattern& c, T* values) {
    for_each_row(chunk, [&](std::int64_t row) { write_values(row, c, values); });
  }

 private:
  template <class Body>
  void for_each_row(const Chunk& chunk, const Body& body) {
    for (std::int64_t row = chunk.rows.begin; row < chunk.rows.end; ++row) {
      const Range entries = operands_.a.entries(row);
      for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) {
        stored_[operands_.a.col_idx[entry]] = 1;
        row_[operands_.a.col_idx[entry]] = operands_.a_values[entry];
      }
      body(row);
      for (const Column k : operands_.a.columns(row)) stored_[k] = 0;
    }
  }

  template <class Body>
  void for_each_entry(std::int64_t row, const Body& body) const {
    const Range tried = operands_.mask ? operands_.mask->entries(row) : Range{0, b_.rows};
    for (std::int64_t at = tried.begin; at < tried.end; ++at) {
      const Column col = operands_.mask ? operands_.mask->col_idx[at] : static_cast<Column>(at);
      if (meets(row, col)) body(col);
    }
  }

  [[nodiscard]] bool meets(std::int64_t row, Column col) const {
    const std::span<const Column> column = b_.columns(col);
    if (!search_pays(std::ssize(column), operands_.a.length(row))) {
      return std::ranges::any_of(column, [&](Column k) { return stored_[k] != 0; });
    }
    return std::ranges::any_of(operands_.a.columns(row),
                               [&](Column k) { return std::ranges::binary_search(column, k); });
  }

  void write_values(std::int64_t row, const Pattern& c, T* values) const {
    for (std::int64_t place = c.row_ptr[row]; place < c.row_ptr[row + 1]; ++place) {
      const Range entries = b_.entries(c.col_idx[place]);
      T sum = 0;
      const auto add = [&](std::int64_t entry) {
        sum += row_[b_.col_idx[entry]] * operands_.b_values[b_.values[entry]];
      };
      if (search_pays(entries.size(), operands_.a.length(row))) {
        for_each_shared(operands_.a.col_idx, operands_.a.entries(row), b_.col_idx, entries,
                        [&](std::int64_t /*in_a*/, std::int64_t entry) { add(entry); });
      } else {
        for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) {
          if (stored_[b_.col_idx[entry]] != 0) add(entry);
        }
      }
      values[place] = sum;
    }
  }

  const Operands<T>& operands_;
  Matrix<std::int64_t> b_;
  Array<std::uint8_t> stored_;
  Array<T> row_;
};

template <class T>
ColumnsOfB columns_of_b(const Operands<T>& operands, Budget& budget) {
  budget.take(transpose_bytes(operands.b, sizeof(std::int64_t), operands.threads) +
              operands.threads * operands.a.cols * (sizeof(T) + 1));
  return transpose_entries(operands.b, operands.threads);
}

void require_modest_work(double steps, std::int64_t products) {
  constexpr double harmless_steps = 1 << 22;
  constexpr double most_steps_per_product = 8;
  if (steps <= harmless_steps + most_steps_per_product * static_cast<double>(products)) return;
  throw NotApplicable(concat("it would make ", fixed(steps, 0), " comparisons for ", products, " products"));
}

template <class T>
Result<T> multiply(const Operands<T>& operands, Budget& budget) {
  if (!operands.mask) {
    require_modest_work(static_cast<double>(operands.a.rows) * static_cast<double>(operands.b.nnz() + operands.b.cols),
                        operands.products);
  }
  const ColumnsOfB b = columns_of_b(operands, budget);
  if (operands.mask) {
    require_modest_work(static_cast<double>(products_of(*operands.mask, {0, operands.mask->nnz()}, b.matrix())),
                        operands.products);
  }
  return count_and_fill<T>(operands, budget, [&] { return std::make_unique<Inner<T>>(operands, b); });
}

template <class T>
std::unique_ptr<Refill<T>> refill(const Operands<T>& operands, const Pattern& c, Budget& budget) {
  return std::make_unique<RefillByRows<T, Inner<T>>>(
      operands, c, [&operands, b = columns_of_b(operands, budget)] { return std::make_unique<Inner<T>>(operands, b); });
}

AllRoutines routines() {
  return {ValueTypes{}, []<class T>(T /*type*/) { return Routines<T>{multiply<T>, refill<T>}; }};
}

}  // namespace

Kernel inner_kernel() { return {{"inner"}, routines, true}; }

}  // namespace sparsewise::spgemm
