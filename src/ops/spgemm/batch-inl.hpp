// The products of many short rows, written out in one list.
//
// A loop over a short row of B ends at a different count each time, and the mispredicted branch costs
// more than the row. Here eight entries are copied whatever the length, and the next row overwrites the excess.
#if defined(SPARSEWISE_SPGEMM_BATCH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_SPGEMM_BATCH_INL
#undef SPARSEWISE_SPGEMM_BATCH_INL
#else
#define SPARSEWISE_SPGEMM_BATCH_INL
#endif

#include <algorithm>
#include <utility>

#include "base/interleaved-inl.hpp"
#include "ops/spgemm/operands.hpp"
#include "ops/spgemm/ranks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spgemm::HWY_NAMESPACE {

using sparsewise::HWY_NAMESPACE::add_number;
using sparsewise::HWY_NAMESPACE::load_number;
using sparsewise::HWY_NAMESPACE::move_number;
using sparsewise::HWY_NAMESPACE::Number;

/// Whether a chunk's rows are short enough to gain from batches.
inline bool suits_batches(const Chunk& chunk) { return chunk.products <= 256 * chunk.rows.size(); }

/// What a batch holds of each product.
enum Holds { columns = 1, values = 2, both = 3 };

template <class T>
class Batch {
 public:
  /// Columns, real values and places then take half of a first-level cache.
  static constexpr int capacity = 1024;

  /// Loads the first of `rows`, as many as fit, and returns where they end. That may be none of them.
  template <Holds What>
  HWY_NOINLINE std::int64_t load(const Operands<T>& operands, Range rows) {
    const Pattern& a = operands.a;
    const std::int64_t first = a.row_ptr[rows.begin];
    const auto offered = static_cast<int>(std::min<std::int64_t>(a.row_ptr[rows.end] - first, capacity));
    const int taken = operands.b.row_ptr.visit([&](const auto* row_ptr)
                                                   HWY_ATTR { return measure(a.col_idx + first, offered, row_ptr); });
    first_row_ = rows.begin;
    const int count = a.row_ptr.visit([&](const auto* row_ptr) HWY_ATTR {
      const auto most = static_cast<int>(std::min<std::int64_t>(rows.size(), capacity));
      int row = 0;
      for (; row < most && row_ptr[rows.begin + row + 1] <= first + taken; ++row) {
        row_starts_[row + 1] = starts_[row_ptr[rows.begin + row + 1] - first];
      }
      return row;
    });
    expand<What>(operands, first, static_cast<int>(a.row_ptr[rows.begin + count] - first));
    return rows.begin + count;
  }

  /// Where the products of a loaded row start, or those of the last one end.
  [[nodiscard]] HWY_INLINE int start(std::int64_t row) const { return row_starts_[row - first_row_]; }

  /// Whether the columns from `begin` to `end` are those from `before` to `begin` plus a constant, as in a
  /// stencil. The two rows then merge and sort alike.
  [[nodiscard]] HWY_INLINE bool is_shifted(int before, int begin, int end) const {
    constexpr ColumnTag tag;
    const int count = end - begin;
    const Column shift = cols[begin] - cols[before];
    // One well-predicted branch turns most rows away.
    const int unlike = (count ^ (begin - before)) | (shift ^ (cols[begin + stride] - cols[before + stride]));
    if (HWY_LIKELY((unlike != 0) | (count <= stride) | (count > most_shifted))) return false;
    const auto shifts = [&](int at) HWY_ATTR {
      return hn::Xor(hn::Sub(hn::LoadU(tag, cols + at), hn::LoadU(tag, cols + at - count)), hn::Set(tag, shift));
    };
    Columns differences = shifts(end - column_lanes);
    for (int at = begin; at < end - column_lanes; at += column_lanes) differences = hn::Or(differences, shifts(at));
    return hn::AllTrue(tag, hn::Eq(differences, hn::Zero(tag)));
  }

  /// The words of columns that some products, at least `stride` of them, lie in.
  [[nodiscard]] HWY_INLINE Range words_reached(int begin, int end) const {
    constexpr ColumnTag tag;
    Columns low = hn::LoadU(tag, cols + end - column_lanes);
    Columns high = low;
    for (int at = begin; at < end - column_lanes; at += column_lanes) {
      low = hn::Min(low, hn::LoadU(tag, cols + at));
      high = hn::Max(high, hn::LoadU(tag, cols + at));
    }
    return {hn::GetLane(hn::MinOfLanes(tag, low)) / word_bits, hn::GetLane(hn::MaxOfLanes(tag, high)) / word_bits + 1};
  }

  /// Adds products to the entries that `places` names, which are those of `entries`.
  HWY_NOINLINE void scatter(Range range, Range entries, Column* to_cols, T* to_values) const {
    std::fill(to_values + entries.begin, to_values + entries.end, T{0});
    for_each_index(places, range, [&](std::int64_t k, std::int64_t place) SPARSEWISE_HOT_LAMBDA {
      to_cols[place] = cols[k];
      add_number(load_number(products + k), to_values + place);
    });
  }

  Column cols[capacity + most_merged] = {};
  T products[capacity + stride];
  Column places[capacity + most_merged] = {};

 private:
  using Values = sparsewise::HWY_NAMESPACE::PackOf<T, stride>;
  // A longer row has few like it in its batch to repay finding its places.
  static constexpr int most_shifted = 128;

  // Returns how many of the entries have room.
  template <class Offset>
  HWY_INLINE int measure(const Column* a_cols, int entries, const Offset* b_row_ptr) {
    std::int64_t size = 0;
    int entry = 0;
    for (; entry < entries; ++entry) {
      const std::int64_t begin = b_row_ptr[a_cols[entry]];
      size += b_row_ptr[a_cols[entry] + 1] - begin;
      if (size > capacity) break;
      sources_[entry] = begin;
      starts_[entry + 1] = static_cast<int>(size);
    }
    return entry;
  }

  template <Holds What>
  HWY_INLINE void expand(const Operands<T>& operands, std::int64_t first, int entries) {
    constexpr ColumnTag tag;
    const T* a_values = operands.a_values + first;
    const Column* b_cols = operands.b.col_idx;
    const T* b_values = operands.b_values;
    const std::int64_t last_safe = operands.b.nnz() - stride;
    std::int64_t at = 0;
    for (int entry = 0; entry < entries; ++entry) {
      const std::int64_t end = starts_[entry + 1];
      std::int64_t k = sources_[entry];
      if (HWY_LIKELY(k + end - at <= last_safe)) {
        const auto factor = Values::all(a_values[entry]);
        do {
          if constexpr (What & columns) {
            for (int i = 0; i < stride; i += column_lanes)
              hn::StoreU(hn::LoadU(tag, b_cols + k + i), tag, cols + at + i);
          }
          if constexpr (What & values) {
            Values scaled = Values::load(b_values + k);
            scaled.scale(factor);
            scaled.store(products + at);
          }
          k += stride;
          at += stride;
        } while (at < end);
      } else {
        copy_exactly(operands, first + entry, at);
      }
      at = end;
    }
  }

  HWY_NOINLINE void copy_exactly(const Operands<T>& operands, std::int64_t entry, std::int64_t at) {
    const Range range = operands.b.entries(operands.a.col_idx[entry]);
    for (std::int64_t k = range.begin; k < range.end; ++k, ++at) {
      cols[at] = operands.b.col_idx[k];
      products[at] = operands.a_values[entry] * operands.b_values[k];
    }
  }

  std::int64_t first_row_ = 0;
  int row_starts_[capacity + 1] = {};
  int starts_[capacity + 1] = {};   // For each entry of A, where its products go,
  std::int64_t sources_[capacity];  // and where its row of B lies.
};

/// Calls `loaded(rows)` for each batch of a chunk, and `alone(row)` for each row that is in none.
template <Holds What, class T, class Loaded, class Alone>
HWY_INLINE void for_each_batch(const Operands<T>& operands, const Chunk& chunk, Batch<T>& batch, const Loaded& loaded,
                               const Alone& alone) {
  const bool batched = suits_batches(chunk);
  for (std::int64_t row = chunk.rows.begin; row < chunk.rows.end;) {
    const std::int64_t end = batched ? batch.template load<What>(operands, {row, chunk.rows.end}) : row;
    if (end > row) {
      loaded(Range{row, end});
      row = end;
    } else {
      alone(row++);
    }
  }
}

/// Counts loaded rows, with `count(row, begin, end)` for those that are not shifted.
template <class T, class Count>
HWY_INLINE void count_batch(const Batch<T>& batch, Range rows, Column* lengths, const Count& count) {
  Column length = 0;
  for (int before = 0, begin = 0; rows.begin < rows.end; ++rows.begin) {
    const int end = batch.start(rows.begin + 1);
    if (!batch.is_shifted(before, begin, end)) length = count(rows.begin, begin, end);
    lengths[rows.begin] = length;
    before = std::exchange(begin, end);
  }
}

/// Fills loaded rows. Runs of short and of shifted rows get their places first, and are then added up in one
/// loop. `other(row, begin, end)` fills the rest.
template <class T, class Other>
HWY_INLINE void fill_batch(Batch<T>& batch, Range rows, Result<T>& c, const Other& other) {
  constexpr ColumnTag tag;
  const Offsets row_ptr = c.pattern().row_ptr;
  const std::int64_t first = row_ptr[rows.begin];
  Column* to_cols = c.col_idx.data() + first;
  Column* places = batch.places;
  int before = 0;
  int begin = 0;
  int run_begin = 0;
  Column run_place = 0;
  const auto end_run = [&](Column place) HWY_ATTR {
    if (begin > run_begin) batch.scatter({run_begin, begin}, {run_place, place}, to_cols, c.values.data() + first);
  };
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const int end = batch.start(row + 1);
    const auto place = static_cast<Column>(row_ptr[row] - first);
    const auto length = static_cast<Column>(row_ptr[row + 1] - row_ptr[row]);
    if (batch.is_shifted(before, begin, end)) {
      // If the row above has no places, they are ranks among its finished columns.
      const bool placed = begin > run_begin;
      if (!placed) rank(batch.cols + before, end - begin, to_cols + place - length, length, places + before);
      const Columns offset = hn::Set(tag, placed ? length : place);
      for (int at = 0; at < end - begin; at += column_lanes) {
        hn::StoreU(hn::Add(hn::LoadU(tag, places + before + at), offset), tag, places + begin + at);
      }
    } else if (end - begin <= most_merged) {
      merge_places(batch.cols + begin, end - begin, place, places + begin);
    } else {
      end_run(place);
      other(row, begin, end);
      run_begin = end;
      run_place = place + length;
    }
    before = std::exchange(begin, end);
  }
  end_run(static_cast<Column>(row_ptr[rows.end] - first));
}

}  // namespace sparsewise::spgemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
