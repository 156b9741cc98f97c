// Y += Aᵀ X for one batch: each row of X is scattered to rows of Y.
//
// Where rows differ in length, the batch is first put into coordinate form, so that the loop has no row ends to
// mispredict. That form also lets a thread pick out the entries whose rows of Y it owns.
#if defined(SPARSEWISE_MULTIPLY_SCATTER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_MULTIPLY_SCATTER_INL
#undef SPARSEWISE_MULTIPLY_SCATTER_INL
#else
#define SPARSEWISE_MULTIPLY_SCATTER_INL
#endif

#include <array>
#include <numeric>

#include "base/memory.hpp"
#include "ops/multiply/batches-inl.hpp"
#include "ops/multiply/pieces-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::unplanned::HWY_NAMESPACE {

using IndexTag = hn::ScalableTag<std::int32_t>;
constexpr int index_lanes = static_cast<int>(hn::MaxLanes(IndexTag()));

/// Writes each entry's row. A row's last vector runs on into the next row's entries, which that row then overwrites.
HWY_NOINLINE inline void expand_rows(const std::int32_t* offsets, int rows, Column* HWY_RESTRICT row_of) {
  constexpr int reach = std::min(16, 4 * index_lanes);
  for (int row = 0; row < rows; ++row) {
    const auto number = hn::Set(IndexTag(), row);
    std::int64_t k = offsets[row];
    do {
      for (int lane = 0; lane < reach; lane += index_lanes) hn::StoreU(number, IndexTag(), row_of + k + lane);
      k += reach;
    } while (k < offsets[row + 1]);
  }
}

/// Lists the entries whose columns are `owned`, and returns their number.
HWY_NOINLINE inline int pick_entries(const Column* col, int entries, Range owned, std::int32_t* HWY_RESTRICT picked) {
  const IndexTag tag;
  const auto before = hn::Set(tag, static_cast<Column>(owned.begin - 1));
  const auto end = hn::Set(tag, static_cast<Column>(owned.end));
  auto numbers = hn::Iota(tag, 0);
  std::size_t count = 0;
  int k = 0;
  for (; k + index_lanes <= entries; k += index_lanes) {
    const auto columns = hn::LoadU(tag, col + k);
    const auto inside = hn::And(hn::Lt(before, columns), hn::Lt(columns, end));
    // `CompressStore` takes hundreds of cycles on Zen 4.
    hn::StoreU(hn::Compress(numbers, inside), tag, picked + count);
    count += hn::CountTrue(tag, inside);
    numbers = hn::Add(numbers, hn::Set(tag, index_lanes));
  }
  for (; k < entries; ++k) {
    picked[count] = k;
    count += static_cast<int>(col[k] >= owned.begin) & static_cast<int>(col[k] < owned.end);
  }
  return static_cast<int>(count);
}

constexpr auto every_entry = [] {
  std::array<std::int32_t, batch_entries> entries{};
  std::iota(entries.begin(), entries.end(), 0);
  return entries;
}();

template <class T>
HWY_NOINLINE void scatter_row_by_row(const Batch<T> batch, const T* x, T* y) {
  using Number = Piece<T, 1>;
  std::int64_t k = 0;
  for (int row = 0; row < batch.rows; ++row) {
    const T factor = x[row];
    const auto add = [&](std::int64_t entry) HWY_ATTR {
      T* place = y + batch.col[entry];
      Number sum = Number::load(place);
      sum.add_product(factor, Number::load(batch.values + entry));
      sum.store(place);
    };
    const std::int64_t end = batch.offsets[row + 1];
    for (; k + 4 <= end; k += 4) {
      for (int step = 0; step < 4; ++step) add(k + step);
    }
    for (; k < end; ++k) add(k);
  }
}

template <class T>
HWY_NOINLINE void scatter_all_entries(const Batch<T> batch, const T* x, T* y) {
  using Number = Piece<T, 1>;
  const auto add = [&](std::int64_t k) HWY_ATTR {
    T* place = y + batch.col[k];
    Number sum = Number::load(place);
    sum.add_product(batch.values[k], Number::load(x + batch.row_of[k]));
    sum.store(place);
  };
  std::int64_t k = 0;
  for (; k + 8 <= batch.entries; k += 8) {
    for (int step = 0; step < 8; ++step) add(k + step);
  }
  for (; k < batch.entries; ++k) add(k);
}

/// With a `Count` of 3, there may be any number of pieces.
template <int Length, int Count, class T>
HWY_NOINLINE void scatter_picked(const Batch<T> batch, std::span<const std::int32_t> picked, const Task<T> task) {
  using Lanes = Piece<T, Length>;
  const std::int64_t last = Count == 1 ? 0 : task.width - Length;
  const std::int64_t lines = ceil_div((Count < 3 ? Count * Length : task.width) * sizeof(T), 64);
  const int ahead = entries_ahead(lines);
  const std::int64_t fetch_until = task.prefetches ? std::ssize(picked) - ahead : 0;
  const T* first_x = task.x + batch.first_row * task.x_stride;
  for (std::int64_t step = 0; step < std::ssize(picked); ++step) {
    if (step < fetch_until) fetch_row(task.y + batch.col[picked[step + ahead]] * task.y_stride, lines, task.width);
    const std::int64_t k = picked[step];
    const T value = batch.values[k];
    const T* x = first_x + batch.row_of[k] * task.x_stride;
    T* y = task.y + batch.col[k] * task.y_stride;
    // The last piece is read before the one that it overlaps is written.
    Lanes end = Lanes::load(y + last);
    end.add_product(value, Lanes::load(x + last));
    for (std::int64_t place = 0; place < (Count < 3 ? (Count - 1) * Length : last); place += Length) {
      Lanes sum = Lanes::load(y + place);
      sum.add_product(value, Lanes::load(x + place));
      sum.store(y + place);
    }
    end.store(y + last);
  }
}

/// Returns whether all its entries were `owned`.
template <class T>
HWY_NOINLINE bool scatter_batch(Batch<T> batch, const Task<T>& task, Range owned) {
  if (batch.entries == 0) return true;
  if (batch.columns.end <= owned.begin || batch.columns.begin >= owned.end) return false;
  const bool owns_all = batch.columns.begin >= owned.begin && batch.columns.end <= owned.end;
  const bool whole_vector = owns_all && task.width == 1;
  alignas(64) Column row_of[batch_entries + overshoot];
  if (batch.row_of == nullptr) {
    if (whole_vector && !batch.is_ragged()) {
      scatter_row_by_row(batch, task.x + batch.first_row, task.y);
      return true;
    }
    expand_rows(batch.offsets, batch.rows, row_of);
    batch.row_of = row_of;
  }
  if (whole_vector) {
    scatter_all_entries(batch, task.x + batch.first_row, task.y);
    return true;
  }
  alignas(64) std::int32_t some[batch_entries + overshoot];
  const std::span<const std::int32_t> picked(
      owns_all ? every_entry.data() : some,
      owns_all ? batch.entries : pick_entries(batch.col, batch.entries, owned, some));
  with_pieces<T, 3>(task.width,
                    [&]<int Length, int Count>() HWY_ATTR { scatter_picked<Length, Count>(batch, picked, task); });
  return owns_all;
}

template <class T>
void scatter(const Task<T>& task, Range lines, Range owned, std::vector<Leftover>& leftovers) {
  BatchReader<T> reader(task, lines, task.a->first_entry(lines.begin));
  while (const Batch<T>* batch = reader.next()) {
    if (!scatter_batch(*batch, task, owned)) leftovers.push_back(reader.latest());
  }
}

template <class T>
void scatter_leftovers(const Task<T>& task, std::span<const Leftover> leftovers, Range owned) {
  BatchReader<T> reader(task, {}, 0);
  for (const Leftover& leftover : leftovers) {
    if (leftover.columns.end <= owned.begin || leftover.columns.begin >= owned.end) continue;
    scatter_batch(reader.again(leftover), task, owned);
  }
}

}  // namespace sparsewise::unplanned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
