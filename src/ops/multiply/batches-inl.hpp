// Reads a caller's matrix in batches that fit the first cache. Each is checked, and brought to 32-bit indices and the
// product's own value type, in short vectorised passes. The loops that follow are then free of checks, and are compiled
// once for each value type. Arrays that are fit as they stand are not copied.
#if defined(SPARSEWISE_MULTIPLY_BATCHES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_MULTIPLY_BATCHES_INL
#undef SPARSEWISE_MULTIPLY_BATCHES_INL
#else
#define SPARSEWISE_MULTIPLY_BATCHES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <sparsewise/multiply.hpp>
#include <type_traits>

#include "base/arithmetic.hpp"
#include "base/interrupt.hpp"
#include "base/prefetch.hpp"
#include "ops/multiply/loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::unplanned::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int batch_entries = 1024;
constexpr int batch_rows = 256;
/// Whole vectors may be read or written this far beyond the end of a batch's scratch array.
constexpr int overshoot = 32;

/// Whole rows, or a piece of one long row, or some entries in coordinate form.
template <class T>
struct Batch {
  Range lines;  ///< A reader that starts with these two reads this batch again.
  std::int64_t first_entry;
  std::int64_t first_row;
  int rows;
  int entries;
  const std::int32_t* offsets;  ///< From 0. The last is repeated for some more rows.
  const Column* row_of;         ///< In place of the offsets, in coordinate form.
  const Column* col;
  const T* values;  ///< Times alpha.
  Range columns;    ///< From the lowest to the highest.
  bool continues;   ///< An earlier batch began its row.

  /// A loop calls this for every eighth entry. Otherwise memory would be idle while it runs, and the passes before it
  /// would then wait.
  HWY_INLINE void fetch_ahead(std::int64_t k) const {
    prefetch_at(col, k + batch_entries);
    prefetch_at(values, k + batch_entries / 2);
  }
};

using IndexTag = hn::ScalableTag<Column>;
constexpr int index_lanes = static_cast<int>(hn::MaxLanes(IndexTag()));

/// From the lowest to beyond the highest.
HWY_NOINLINE inline Range extent_of(const Column* index, int count) {
  constexpr int step = 4 * index_lanes;
  if (count == 0) return {};
  if (count < step || index_lanes == 1) {
    Column lowest = index[0];
    Column highest = index[0];
    for (int k = 0; k < count; ++k) {
      lowest = std::min(lowest, index[k]);
      highest = std::max(highest, index[k]);
    }
    return {lowest, std::int64_t{highest} + 1};
  }
  const IndexTag tag;
  auto lowest = hn::LoadU(tag, index);
  auto highest = lowest;
  const auto take = [&](const Column* from) HWY_ATTR {
    const auto first = hn::LoadU(tag, from);
    const auto second = hn::LoadU(tag, from + index_lanes);
    const auto third = hn::LoadU(tag, from + 2 * index_lanes);
    const auto fourth = hn::LoadU(tag, from + 3 * index_lanes);
    lowest = hn::Min(lowest, hn::Min(hn::Min(first, second), hn::Min(third, fourth)));
    highest = hn::Max(highest, hn::Max(hn::Max(first, second), hn::Max(third, fourth)));
  };
  for (std::int64_t k = 0; k + step < count; k += step) take(index + k);
  take(index + count - step);
  return {hn::GetLane(hn::MinOfLanes(tag, lowest)), std::int64_t{hn::GetLane(hn::MaxOfLanes(tag, highest))} + 1};
}

template <class T>
class BatchReader {
 public:
  explicit BatchReader(const Task<T>& task) : task_(task) {}

  /// The entry may lie within the first row.
  void start(Range lines, std::int64_t first_entry) {
    lines_ = lines;
    entry_ = first_entry;
  }

  /// Null after the last.
  HWY_NOINLINE const Batch<T>* next() {
    if (lines_.begin >= lines_.end) return nullptr;
    const LiveMatrix& a = *task_.a;
    batch_.lines = lines_;
    batch_.first_entry = entry_;
    if (const auto* narrow = std::get_if<Indices<std::int32_t>>(&a.indices)) {
      read_pattern(*narrow);
    } else {
      read_pattern(std::get<Indices<std::int64_t>>(a.indices));
    }
    read_values<float, double, std::complex<float>, std::complex<double>, std::int32_t, std::int64_t>();
    entry_ += batch_.entries;
    unchecked_work_ += (batch_.entries + batch_.rows) * task_.width;
    if (unchecked_work_ > work_between_checks) {
      unchecked_work_ = 0;
      check_interrupt();
    }
    return &batch_;
  }

 private:
  static constexpr std::int64_t work_between_checks = 1 << 22;

  template <class I>
  void read_pattern(const Indices<I>& indices) {
    if (task_.a->form == Form::compressed) {
      read_offsets(indices.rows + lines_.begin);
    } else {
      batch_.first_row = 0;
      batch_.entries = static_cast<int>(std::min<std::int64_t>(batch_entries, lines_.size()));
      read_indices(indices.rows + entry_, task_.a->rows, narrowed_rows_, batch_.row_of);
      lines_.begin += batch_.entries;
    }
    batch_.columns = read_indices(indices.cols + entry_, task_.a->cols, narrowed_cols_, batch_.col);
  }

  // Nearly as many rows, up to `most`, as fit a batch. Whole vectors of them leave the loops no remainders.
  template <class I>
  int rows_that_fit(const I* row_ptr, int most) const {
    const std::int64_t limit = entry_ + batch_entries;
    if (row_ptr[most] <= limit) return most;
    constexpr int whole = 16;
    int rows = std::max(1, static_cast<int>(most * batch_entries / static_cast<double>(row_ptr[most] - entry_)));
    for (rows -= rows > 2 * whole ? rows % whole : 0; rows > 0 && row_ptr[rows] > limit;) rows = rows * 3 / 4;
    return rows;
  }

  template <class I>
  void read_offsets(const I* row_ptr) {
    batch_.first_row = lines_.begin;
    batch_.continues = entry_ != row_ptr[0];
    const auto most = static_cast<int>(std::min<std::int64_t>(batch_.continues ? 1 : batch_rows, lines_.size()));
    const int whole_rows = rows_that_fit(row_ptr, most);
    const std::int64_t end = whole_rows == 0 ? entry_ + batch_entries : row_ptr[whole_rows];
    const auto first = static_cast<std::uint32_t>(entry_);
    I falls = 0;
    for (int row = 0; row < whole_rows; ++row) {
      falls |= row_ptr[row + 1] < row_ptr[row];
      offsets_[row] = static_cast<std::int32_t>(static_cast<std::uint32_t>(row_ptr[row]) - first);
    }
    if (falls != 0 || end < entry_ || end > task_.a->nnz || row_ptr[0] < 0) task_.a->refuse();
    const int rows = std::max(whole_rows, 1);
    const auto fetched = static_cast<int>(std::min<std::int64_t>(most + rows, lines_.size()));
    for (int row = most; row < fetched; row += 64 / sizeof(I)) prefetch(row_ptr + row);
    const auto entries = static_cast<int>(end - entry_);
    offsets_[0] = 0;
    for (int row = 0; row < overshoot; ++row) offsets_[rows + row] = entries;
    batch_.rows = rows;
    batch_.entries = entries;
    batch_.offsets = offsets_;
    batch_.row_of = nullptr;
    lines_.begin += whole_rows;
  }

  // Returns their extent.
  template <class I>
  Range read_indices(const I* from, std::int64_t limit, Column* HWY_RESTRICT narrowed, const Column*& checked) const {
    const int count = batch_.entries;
    if constexpr (std::is_same_v<I, Column>) {
      checked = from;
    } else {
      std::uint64_t bits = 0;
      for (int k = 0; k < count; ++k) {
        bits |= static_cast<std::uint64_t>(from[k]);
        narrowed[k] = static_cast<Column>(from[k]);
      }
      if (bits > max_dimension) task_.a->refuse();
      checked = narrowed;
    }
    const Range extent = extent_of(checked, count);
    if (extent.begin < 0 || extent.end > limit) task_.a->refuse();
    return extent;
  }

  template <class V>
  static constexpr bool can_read() {
    if constexpr (Scalar<V>) return detail::holds<T, V>;
    return std::is_same_v<T, double>;
  }

  template <class... Stored>
  void read_values() {
    (read_values_if(std::get_if<const Stored*>(&task_.a->values)), ...);
  }

  template <class V>
  void read_values_if(const V* const* stored) {
    if constexpr (can_read<V>()) {
      if (stored == nullptr) return;
      const V* from = *stored + entry_;
      if constexpr (std::is_same_v<V, T>) {
        batch_.values = from;
        if (task_.alpha == T{1} && !task_.conjugates) return;
      }
      T* HWY_RESTRICT to = reinterpret_cast<T*>(converted_);
      const int count = batch_.entries;
      for (int k = 0; k < count; ++k) to[k] = static_cast<T>(from[k]);
      batch_.values = to;
      adjust(to, count);
    }
  }

  HWY_NOINLINE void adjust(T* values, int count) const {
    const T alpha = task_.alpha;
    if (ComplexScalar<T> && task_.conjugates) {
      for (int k = 0; k < count; ++k) values[k] = conjugate(values[k]);
    }
    if (alpha == T{1}) return;
    for (int k = 0; k < count; ++k) values[k] *= alpha;
  }

  const Task<T>& task_;
  Range lines_;
  std::int64_t entry_ = 0;
  std::int64_t unchecked_work_ = 0;
  Batch<T> batch_;
  alignas(64) std::int32_t offsets_[batch_rows + overshoot];
  alignas(64) Column narrowed_rows_[batch_entries];
  alignas(64) Column narrowed_cols_[batch_entries];
  // Complex numbers would be cleared, which a small product would notice.
  alignas(64) RealOf<T> converted_[batch_entries * sizeof(T) / sizeof(RealOf<T>)];
};

}  // namespace sparsewise::unplanned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
