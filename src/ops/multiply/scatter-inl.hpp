// Y += Aᵀ X for one batch: each row of X is scattered to rows of Y.
//
// A thread first picks out the entries whose rows of Y it owns. With a vector it then forms all their products, and
// adds them with no regard to rows, so that there are no row ends to mispredict.
#if defined(SPARSEWISE_MULTIPLY_SCATTER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_MULTIPLY_SCATTER_INL
#undef SPARSEWISE_MULTIPLY_SCATTER_INL
#else
#define SPARSEWISE_MULTIPLY_SCATTER_INL
#endif

#include <array>
#include <functional>
#include <numeric>

#include "base/memory.hpp"
#include "ops/multiply/compress-inl.hpp"
#include "ops/multiply/gather-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::unplanned::HWY_NAMESPACE {

// Over repeated products a processor learns the ends of so many rows, however ragged.
constexpr std::int64_t most_remembered_rows = 4096;
// The mean length of a row up to which its products are formed 8 at a time.
constexpr int longest_for_short_steps = 7;

/// Lists the entries whose columns are `owned`, and returns their number. The list ends with `entries`.
HWY_NOINLINE inline std::size_t pick_entries(const Column* col, int entries, Range owned,
                                             std::int32_t* HWY_RESTRICT picked) {
  const IndexTag tag;
  const auto before = hn::Set(tag, static_cast<Column>(owned.begin - 1));
  const auto end = hn::Set(tag, static_cast<Column>(owned.end));
  auto numbers = hn::Iota(tag, 0);
  std::size_t count = 0;
  int k = 0;
  for (; k + index_lanes <= entries; k += index_lanes) {
    const auto columns = hn::LoadU(tag, col + k);
    const auto inside = hn::And(hn::Lt(before, columns), hn::Lt(columns, end));
    hn::StoreU(sparsewise::HWY_NAMESPACE::compress(tag, numbers, inside), tag, picked + count);
    count += hn::CountTrue(tag, inside);
    numbers = hn::Add(numbers, hn::Set(tag, index_lanes));
  }
  for (; k < entries; ++k) {
    picked[count] = k;
    count += static_cast<int>(col[k] >= owned.begin) & static_cast<int>(col[k] < owned.end);
  }
  picked[count] = entries;
  return count;
}

constexpr auto every_entry = [] {
  std::array<std::int32_t, batch_entries + 1> entries{};
  std::iota(entries.begin(), entries.end(), 0);
  return entries;
}();

/// Each value times its row's element of x. A row's last vector runs on into the next row's place.
template <int Reach, class T>
HWY_NOINLINE void form_products_by_row(const Batch<T> batch, const T* x, T* HWY_RESTRICT products) {
  const SumTag<T> tag;
  int row = 0;
  for (; row < batch.rows && batch.offsets[row + 1] + Reach <= batch.entries; ++row) {
    const auto factor = hn::Set(tag, x[row]);
    std::int64_t k = batch.offsets[row];
    do {
      for (std::size_t lane = 0; lane < Reach; lane += hn::MaxLanes(tag)) {
        hn::StoreU(hn::Mul(factor, hn::LoadU(tag, batch.values + k + lane)), tag, products + k + lane);
      }
      k += Reach;
    } while (k < batch.offsets[row + 1]);
  }
  // The values may be the caller's, and end with the batch.
  for (; row < batch.rows; ++row) {
    for (int k = batch.offsets[row]; k < batch.offsets[row + 1]; ++k) products[k] = batch.values[k] * x[row];
  }
}

/// Adds the product of `entry_at` each step. Loading the indices first keeps them from waiting for the stores.
template <class T, class EntryAt>
HWY_INLINE void add_products(const Batch<T>& batch, const T* products, std::int64_t steps, const EntryAt& entry_at,
                             T* y) {
  std::int64_t step = 0;
  for (; step + pack_width <= steps; step += pack_width) {
    std::int64_t columns[pack_width];
    for (int lane = 0; lane < pack_width; ++lane) columns[lane] = batch.col[entry_at(step + lane)];
    batch.fetch_ahead(entry_at(step));
    for (int lane = 0; lane < pack_width; ++lane) y[columns[lane]] += products[entry_at(step + lane)];
  }
  for (; step < steps; ++step) y[batch.col[entry_at(step)]] += products[entry_at(step)];
}

template <class T>
HWY_NOINLINE void scatter_vector(const Batch<T> batch, std::span<const std::int32_t> picked, const T* x, T* y) {
  alignas(64) T products[batch_entries + overshoot];
  if (batch.row_of != nullptr) {
    form_products(batch, batch.row_of, x, products);
  } else if (batch.entries <= longest_for_short_steps * batch.rows) {
    form_products_by_row<8>(batch, x, products);
  } else {
    form_products_by_row<16>(batch, x, products);
  }
  if (picked.data() == every_entry.data()) return add_products(batch, products, batch.entries, std::identity(), y);
  add_products(
      batch, products, std::ssize(picked), [&](std::int64_t step) { return picked[step]; }, y);
}

template <int Length, class T>
HWY_INLINE void add_piece(T value, const T* x, T* y) {
  auto sum = Piece<T, Length>::load(y);
  sum.add_product(value, Piece<T, Length>::load(x));
  sum.store(y);
}

/// The end of a row, in ever shorter pieces. One that overlapped another would make the stores twice as slow.
template <int Length, class T>
HWY_INLINE void add_remainder(T value, const T* x, T* y, std::int64_t width) {
  if constexpr (Length > 0) {
    if ((width & Length) != 0) {
      const std::int64_t place = width & -std::int64_t{2 * Length};
      add_piece<Length>(value, x + place, y + place);
    }
    add_remainder<Length / 2>(value, x, y, width);
  }
}

/// A `Width` of 0 stands for any.
template <int Width, class T>
HWY_NOINLINE void scatter_block(const Batch<T> batch, std::span<const std::int32_t> picked, const Task<T> task) {
  constexpr int length = longest_piece<T>;
  const std::int64_t width = Width > 0 ? Width : task.width;
  const std::int64_t lines = ceil_div(width * sizeof(T), 64);
  const int ahead = entries_ahead(lines);
  const std::int32_t* next = picked.data();
  const std::int32_t* fetch_until =
      next + (task.prefetches ? std::max<std::int64_t>(std::ssize(picked) - ahead, 0) : 0);
  // In coordinate form each entry is a row.
  const bool has_rows = batch.row_of == nullptr;
  const std::int32_t* offsets = has_rows ? batch.offsets : every_entry.data();
  for (std::int64_t row = 0; row < (has_rows ? batch.rows : batch.entries); ++row) {
    const T* x = task.x + (has_rows ? batch.first_row + row : batch.row_of[row]) * task.x_stride;
    const std::int32_t end = offsets[row + 1];
    batch.fetch_ahead(end);
    for (; *next < end; ++next) {
      if (width * sizeof(T) >= least_prefetched_row && next < fetch_until) {
        fetch_row(task.y + batch.col[next[ahead]] * task.y_stride, lines, width);
      }
      const T value = batch.values[*next];
      T* y = task.y + batch.col[*next] * task.y_stride;
      for (std::int64_t place = 0; place + length <= width; place += length)
        add_piece<length>(value, x + place, y + place);
      add_remainder<length / 2>(value, x, y, width);
    }
  }
}

/// Branches on the width cost narrow blocks a quarter of their time, so each of those has a loop of its own.
template <class T>
constexpr int widest_fixed = ComplexScalar<T> || vector_reals<T> < 4 ? 2 : 16;

template <int Width, class T>
HWY_INLINE void scatter_by_width(const Batch<T>& batch, std::span<const std::int32_t> picked, const Task<T>& task) {
  if constexpr (Width > 0) {
    if (task.width != Width) return scatter_by_width<Width - 1>(batch, picked, task);
  }
  scatter_block<Width>(batch, picked, task);
}

/// Returns whether all its entries were `owned`.
template <class T>
HWY_NOINLINE bool scatter_batch(const Batch<T>& batch, const Task<T>& task, Range owned) {
  if (batch.entries == 0) return true;
  if (batch.columns.end <= owned.begin || batch.columns.begin >= owned.end) return false;
  const bool owns_all = batch.columns.begin >= owned.begin && batch.columns.end <= owned.end;
  alignas(64) std::int32_t some[batch_entries + overshoot];
  std::span<const std::int32_t> picked(every_entry.data(), batch.entries);
  if (!owns_all) picked = {some, pick_entries(batch.col, batch.entries, owned, some)};
  if constexpr (RealScalar<T>) {
    if (task.width == 1) {
      scatter_vector(batch, picked, task.x + batch.first_row, task.y);
      return owns_all;
    }
  }
  scatter_by_width<widest_fixed<T>>(batch, picked, task);
  return owns_all;
}

template <class T>
void scatter(const Task<T>& task, Range lines, Range owned, std::vector<Leftover>& leftovers) {
  const auto loop = [&](const auto& indices, const auto* values, Range stretch)
                        HWY_ATTR { return scatter_rows(task, indices, values, stretch, owned); };
  by_rows_or_batches(task, lines, lines.size() <= most_remembered_rows, loop, [&](const Batch<T>& batch) HWY_ATTR {
    if (!scatter_batch(batch, task, owned)) leftovers.push_back({batch.lines, batch.first_entry, batch.columns});
  });
}

template <class T>
void scatter_leftovers(const Task<T>& task, std::span<const Leftover> leftovers, Range owned) {
  BatchReader<T> reader(task);
  for (const Leftover& leftover : leftovers) {
    if (leftover.columns.end <= owned.begin || leftover.columns.begin >= owned.end) continue;
    reader.start(leftover.lines, leftover.first_entry);
    scatter_batch(*reader.next(), task, owned);
  }
}

}  // namespace sparsewise::unplanned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
