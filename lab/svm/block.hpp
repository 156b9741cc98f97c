#pragma once

#include <concepts>
#include <cstdint>
#include <sparsewise/array.hpp>

#include "base/memory.hpp"
#include "base/threads.hpp"

namespace sparsewise::learn::svm {

/// Part of a matrix that is stored by rows. Of a symmetric one, only the upper triangle is read or written.
template <class T>
struct Block {
  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t stride = cols;

  T* operator[](std::int64_t row) const { return data + row * stride; }
  template <std::same_as<const T> Constant>
  operator Block<Constant>() const {
    return {data, rows, cols, stride};
  }

  [[nodiscard]] Block part(Range some_rows, Range some_cols) const {
    return {(*this)[some_rows.begin] + some_cols.begin, some_rows.size(), some_cols.size(), stride};
  }
  [[nodiscard]] Block part(Range some_rows) const { return part(some_rows, {0, cols}); }
};

/// A block that is only read. Its type is not deduced, so a writable one converts.
template <class T>
using Input = Block<const std::type_identity_t<T>>;

/// Room for one matrix after another.
template <class T>
class Scratch {
 public:
  /// Rows are an odd number of cache lines apart, so that a column spreads over all of the cache's sets.
  static std::int64_t stride_of(std::int64_t cols) {
    constexpr std::int64_t line = 64 / sizeof(T);
    return (ceil_div(cols, line) | 1) * line;
  }

  /// Uninitialised, and valid until the next call.
  Block<T> matrix(std::int64_t rows, std::int64_t cols) {
    const std::int64_t stride = stride_of(cols);
    if (std::ssize(cells_) < rows * stride) {
      cells_ = Array<T>();  // The old room goes first.
      cells_.resize(rows * stride);
    }
    return {cells_.data(), rows, cols, stride};
  }

 private:
  Array<T> cells_;
};

}  // namespace sparsewise::learn::svm
