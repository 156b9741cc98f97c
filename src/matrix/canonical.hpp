#pragma once

#include <cstdint>
#include <span>
#include <sparsewise/array.hpp>
#include <utility>

#include "matrix/check.hpp"
#include "matrix/matrix.hpp"

namespace sparsewise {

/// An owned array of offsets, in 32 bits if they fit.
class OffsetArray {
 public:
  OffsetArray() = default;
  OffsetArray(Array<std::int32_t>&& narrow) : narrow_(std::move(narrow)) {}
  OffsetArray(Array<std::int64_t>&& wide) : wide_(std::move(wide)) {}
  template <Index I>
  OffsetArray(std::span<const I> offsets, std::int64_t largest, int threads);

  [[nodiscard]] Offsets view() const { return wide_.empty() ? Offsets(narrow_.data()) : Offsets(wide_.data()); }
  [[nodiscard]] bool empty() const { return narrow_.empty() && wide_.empty(); }
  [[nodiscard]] std::size_t bytes() const;

 private:
  Array<std::int32_t> narrow_;
  Array<std::int64_t> wide_;
};

/// A caller's pattern, checked, sorted and with duplicates merged. It remembers how, so that values
/// in the caller's order can follow at any time. Moving it keeps every `Pattern` taken from it valid.
class CanonicalPattern {
 public:
  /// With `borrow`, arrays that are fit as they stand are not copied.
  template <Index I>
  CanonicalPattern(const PatternView<I>& a, bool borrow, int threads, Transpose transpose = Transpose::no);
  /// Refers to a pattern that is canonical already. A transpose has arrays of its own.
  explicit CanonicalPattern(const Pattern& a, int threads = default_threads(), Transpose transpose = Transpose::no);
  /// Takes over the arrays of such a pattern.
  CanonicalPattern(std::int64_t rows, std::int64_t cols, OffsetArray row_ptr, Array<Column> col_idx);
  CanonicalPattern(CanonicalPattern&&) = default;
  CanonicalPattern& operator=(CanonicalPattern&&) = default;

  [[nodiscard]] const Pattern& pattern() const { return pattern_; }
  [[nodiscard]] bool in_callers_order() const { return destination_.empty(); }
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] std::size_t bytes() const;
  /// Those of them that record where a transposition moves each value.
  [[nodiscard]] std::size_t transposition_bytes() const { return transposed_ ? destination_.bytes() : 0; }
  /// The size of the caller's arrays, with values of `value_bytes`.
  [[nodiscard]] std::size_t callers_bytes(std::size_t value_bytes) const {
    return callers_index_bytes_ + callers_entries_ * value_bytes;
  }

  /// The matrix with these values. It refers to them, or to `storage` if they have to be reordered.
  template <Scalar T>
  Matrix<T> with_values(std::span<const T> values, Array<T>& storage) const;

  /// The values of `a` in the order of the matrix that was planned. They are `a`'s own, or in `storage` if it holds the
  /// same entries in another order or with other duplicates. Refuses any other pattern.
  template <Scalar T, Index I>
  std::span<const T> values_of(const CsrView<T, I>& a, Array<T>& storage) const;

 private:
  template <Index I>
  [[nodiscard]] bool has_planned_layout(const PatternView<I>& a) const;
  template <Index I>
  void keep(const PatternView<I>& a, bool borrow, int threads);
  template <Index I>
  void sort_and_merge(const PatternView<I>& a, int threads);
  void transpose_pattern(int threads);

  Pattern pattern_;
  int threads_;
  bool transposed_;
  bool conjugated_;
  std::int64_t callers_entries_;
  std::size_t callers_index_bytes_;
  OffsetArray row_ptr_;
  Array<Column> col_idx_;
  OffsetArray destination_;  // For each of the caller's entries, the one that it adds to.
};

}  // namespace sparsewise
