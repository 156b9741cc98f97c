#include "ops/spgemm/heap.hpp"

#include <algorithm>

#include "base/value_types.hpp"

namespace sparsewise::spgemm {

template <class T>
void RowHeap<T>::sift_down(std::size_t at) {
  const Head head = heads_[at];
  for (std::size_t child = 2 * at + 1; child < heads_.size(); child = 2 * at + 1) {
    child += child + 1 < heads_.size() && heads_[child + 1].key < heads_[child].key;
    if (head.key < heads_[child].key) break;
    heads_[at] = heads_[child];
    at = child;
  }
  heads_[at] = head;
}

template <class T>
Column RowHeap<T>::merge(std::int64_t row, Column* cols, T* values) {
  const Pattern& b = operands_.b;
  const Range entries = operands_.a.entries(row);
  const auto head_at = [&](std::int64_t next, std::uint64_t source) {
    return Head{static_cast<std::uint64_t>(b.col_idx[next]) << 32 | source, next};
  };
  heads_.clear();
  heads_.reserve(entries.size());
  for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) {
    const Range range = b.entries(operands_.a.col_idx[entry]);
    if (range.size() > 0) heads_.push_back(head_at(range.begin, entry - entries.begin));
  }
  for (std::size_t at = heads_.size() / 2; at-- > 0;) sift_down(at);

  // Moves the first head on to an entry of its row of B, or drops it at that row's end.
  const auto advance = [&](std::int64_t next, std::uint32_t source, std::int64_t end) {
    if (next < end) {
      heads_[0] = head_at(next, source);
    } else {
      heads_[0] = heads_.back();
      heads_.pop_back();
    }
    if (!heads_.empty()) sift_down(0);
  };
  const auto end_of = [&](std::uint32_t source) { return b.row_ptr[operands_.a.col_idx[entries.begin + source] + 1]; };

  Column length = 0;
  while (!heads_.empty()) {
    const auto col = static_cast<Column>(heads_[0].key >> 32);
    if (operands_.mask) {
      const std::span<const Column> stored = operands_.mask->columns(row);
      const auto wanted = std::ranges::lower_bound(stored, col);
      if (wanted == stored.end()) break;
      if (*wanted != col) {
        const auto source = static_cast<std::uint32_t>(heads_[0].key);
        const Column* found = std::lower_bound(b.col_idx + heads_[0].next, b.col_idx + end_of(source), *wanted);
        advance(found - b.col_idx, source, end_of(source));
        continue;
      }
    }
    T sum = 0;
    while (!heads_.empty() && static_cast<Column>(heads_[0].key >> 32) == col) {
      const auto source = static_cast<std::uint32_t>(heads_[0].key);
      sum += operands_.a_values[entries.begin + source] * operands_.b_values[heads_[0].next];
      advance(heads_[0].next + 1, source, end_of(source));
    }
    if (cols != nullptr) {
      cols[length] = col;
      values[length] = sum;
    }
    ++length;
  }
  return length;
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, RowHeap);

}  // namespace sparsewise::spgemm
