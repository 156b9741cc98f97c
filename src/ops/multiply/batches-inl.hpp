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
#include <limits>
#include <sparsewise/multiply.hpp>
#include <type_traits>

#include "base/arithmetic.hpp"
#include "base/interrupt.hpp"
#include "ops/multiply/loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::unplanned::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int batch_entries = 1024;
constexpr int batch_rows = 256;
/// Whole vectors may be read or written this far beyond the end of a batch's scratch array.
constexpr int overshoot = 32;

/// In entries of a second pass. Processors predict some changes of length, so it is less than a misprediction takes.
constexpr int misprediction_cost = 14;

/// Whole rows, or a piece of one long row, or some entries in coordinate form.
template <class T>
struct Batch {
  std::int64_t first_row;
  int rows;
  int entries;
  const std::int32_t* offsets;  ///< From 0. The last is repeated for some more rows.
  const Column* row_of;         ///< In place of the offsets, in coordinate form.
  const Column* col;
  const T* values;  ///< Times alpha.
  Range columns;    ///< From the lowest to the highest.
  int changes;      ///< The rows whose length is not that of the row before. Each may mispredict a loop's end.
  bool continues;   ///< An earlier batch began its row.

  /// Whether a loop over each row would lose more to mispredictions than a second pass over the entries costs.
  [[nodiscard]] bool is_ragged() const { return changes * misprediction_cost > entries + 2 * rows; }
};

template <class T>
class BatchReader {
 public:
  BatchReader(const Task<T>& task, Range lines, std::int64_t first_entry)
      : task_(task), lines_(lines), entry_(first_entry) {}

  /// Null after the last.
  HWY_NOINLINE const Batch<T>* next() {
    if (lines_.begin >= lines_.end) return nullptr;
    const LiveMatrix& a = *task_.a;
    latest_ = {lines_, entry_, {}};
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

  /// What it takes to read the latest batch again.
  [[nodiscard]] Leftover latest() const { return {latest_.lines, latest_.first_entry, batch_.columns}; }

  const Batch<T>& again(const Leftover& leftover) {
    lines_ = leftover.lines;
    entry_ = leftover.first_entry;
    return *next();
  }

 private:
  static constexpr std::int64_t work_between_checks = 1 << 22;

  template <class I>
  void read_pattern(const Indices<I>& indices) {
    if (task_.a->form == Form::compressed) {
      read_offsets(indices.rows + lines_.begin);
    } else {
      batch_ = {};
      batch_.entries = static_cast<int>(std::min<std::int64_t>(batch_entries, lines_.size()));
      read_indices(indices.rows + entry_, task_.a->rows, narrowed_rows_, batch_.row_of);
      lines_.begin += batch_.entries;
    }
    batch_.columns = read_indices(indices.cols + entry_, task_.a->cols, narrowed_cols_, batch_.col);
  }

  // The most rows, up to `most`, that end by `limit`.
  template <class I>
  static int rows_within(const I* row_ptr, int most, std::int64_t limit) {
    if (row_ptr[most] <= limit) return most;
    int fit = 0;
    for (int beyond = most; beyond - fit > 1;) {
      const int middle = (fit + beyond) / 2;
      const bool fits = row_ptr[middle] <= limit;
      fit = fits ? middle : fit;
      beyond = fits ? beyond : middle;
    }
    return fit;
  }

  template <class I>
  void read_offsets(const I* row_ptr) {
    batch_.first_row = lines_.begin;
    batch_.continues = entry_ != row_ptr[0];
    const auto most = static_cast<int>(std::min<std::int64_t>(batch_.continues ? 1 : batch_rows, lines_.size()));
    const int whole_rows = rows_within(row_ptr, most, entry_ + batch_entries);
    const std::int64_t end = whole_rows == 0 ? entry_ + batch_entries : row_ptr[whole_rows];
    const auto first = static_cast<std::uint32_t>(entry_);
    I falls = 0;
    for (int row = 0; row < whole_rows; ++row) {
      falls |= row_ptr[row + 1] < row_ptr[row];
      offsets_[row] = static_cast<std::int32_t>(static_cast<std::uint32_t>(row_ptr[row]) - first);
    }
    if (falls != 0 || end < entry_ || end > task_.a->nnz || row_ptr[0] < 0) task_.a->refuse();
    const int rows = std::max(whole_rows, 1);
    const auto entries = static_cast<int>(end - entry_);
    offsets_[0] = 0;
    for (int row = 0; row < overshoot / 2; ++row) offsets_[rows + row] = entries;
    int changes = 1;
    for (int row = 1; row < rows; ++row) changes += offsets_[row + 1] + offsets_[row - 1] != 2 * offsets_[row];
    batch_.rows = rows;
    batch_.entries = entries;
    batch_.offsets = offsets_;
    batch_.row_of = nullptr;
    batch_.changes = changes;
    lines_.begin += whole_rows;
  }

  // Returns their extent. As unsigned numbers, negative ones are too large.
  template <class I>
  Range read_indices(const I* from, std::int64_t limit, Column* HWY_RESTRICT narrowed, const Column*& checked) const {
    using Unsigned = std::make_unsigned_t<I>;
    const int count = batch_.entries;
    std::uint32_t lowest = std::numeric_limits<std::uint32_t>::max();
    std::uint32_t highest = 0;
    Unsigned bits = 0;
    for (int k = 0; k < count; ++k) {
      const auto index = static_cast<std::uint32_t>(from[k]);
      lowest = index < lowest ? index : lowest;
      highest = index > highest ? index : highest;
      if constexpr (sizeof(I) > sizeof(Column)) {
        bits |= static_cast<Unsigned>(from[k]);
        narrowed[k] = static_cast<Column>(index);
      }
    }
    if constexpr (sizeof(I) > sizeof(Column)) {
      checked = narrowed;
    } else {
      checked = from;
    }
    if (count == 0) return {};
    if (highest >= limit || bits > static_cast<Unsigned>(max_dimension)) task_.a->refuse();
    return {lowest, std::int64_t{highest} + 1};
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
  std::int64_t entry_;
  std::int64_t unchecked_work_ = 0;
  Leftover latest_;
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
