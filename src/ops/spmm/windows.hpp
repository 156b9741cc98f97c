// What kernels that put a block's columns in the lanes of vectors share. Such a kernel multiplies a window of rows
// by a strip of a row-major block; this class covers a whole block of either order with windows and strips.
#pragma once

#include <vector>

#include "ops/spmm/kernel.hpp"
#include "ops/spmm/panel.hpp"

namespace sparsewise::spmm {

/// A window's entries stay in the first-level cache from one strip to the next.
constexpr std::int64_t window_rows = 64;

/// Some adjacent columns of row-major blocks.
template <class T>
struct Strip {
  const T* x;
  std::int64_t x_stride;
  T* y;  ///< At the window's first row.
  std::int64_t y_stride;
  T alpha;
  T beta;
  bool far;     ///< X comes from memory, so its rows are worth fetching ahead.
  bool stream;  ///< Y is too large to stay in a cache, is not read, and has rows of whole cache lines.
};

template <class T>
class WindowPlan : public Plan<T> {
 public:
  void apply(const Operands<T>& operands) const final;

 protected:
  /// `widest` is the most columns that `multiply` takes.
  WindowPlan(const Input<T>& input, const Resources& resources, int widest);

  /// Finishes a window, which lies in `parts()[part]`. `width` is a power of two.
  virtual void multiply(int part, Range window, int width, const Strip<T>& strip) const = 0;

  /// The rows of each thread, whose windows count from its first.
  [[nodiscard]] const std::vector<Range>& parts() const { return parts_; }
  [[nodiscard]] std::size_t shared_bytes() const { return bytes_of(parts_) + panel_.bytes(); }

 private:
  void apply_by_rows(const Operands<T>& operands) const;
  void apply_by_columns(const Operands<T>& operands) const;
  void cover(int part, Range window, std::int64_t columns, Strip<T> strip) const;

  std::int64_t rows_;
  std::int64_t cols_;
  Order order_;
  int widest_;
  int pieces_;  // Of each part.
  Transposer<T> transpose_;
  std::vector<Range> parts_;
  mutable PanelStore<T> panel_;
};

/// The memory that such a plan keeps for a panel.
template <class T>
std::size_t panel_size(const Input<T>& input) {
  return input.order == Order::row_major ? 0 : input.a.cols * std::min(input.usual_columns, widest_panel<T>);
}

}  // namespace sparsewise::spmm
