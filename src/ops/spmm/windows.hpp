// What kernels that put a block's columns in the lanes of vectors share. Such a kernel multiplies a window of rows
// by a strip of a row-major block; this class covers a whole block of either order with windows and strips.
#pragma once

#include <vector>

#include "ops/spmm/kernel.hpp"
#include "ops/spmm/panel.hpp"

namespace sparsewise::spmm {

/// A window's entries stay in the first-level cache from one strip to the next.
constexpr std::int64_t window_rows = 64;

/// A complex number takes two adjacent lanes. To a real matrix, a complex block is a real one of twice the width.
template <class T>
constexpr int lanes_of = ComplexScalar<T> ? 2 : 1;

template <class T>
const RealOf<T>* as_lanes(const T* numbers) {
  return reinterpret_cast<const RealOf<T>*>(numbers);
}
template <class T>
RealOf<T>* as_lanes(T* numbers) {
  return reinterpret_cast<RealOf<T>*>(numbers);
}

/// No kernel takes more lanes at once.
constexpr int widest_strip = 64;

/// Some adjacent columns of row-major blocks, counted in lanes.
template <RealScalar Real>
struct Strip {
  const Real* x;
  std::int64_t x_stride;
  Real* y;  ///< At the window's first row.
  std::int64_t y_stride;
  std::int64_t width;
  Real alpha;
  Real beta;
  bool far;     ///< X comes from memory, so its rows are worth fetching ahead.
  bool stream;  ///< Y is too large to stay in a cache, is not read, and has rows of whole cache lines.
};

template <class T>
class WindowPlan : public Plan<T> {
 public:
  using Real = RealOf<T>;
  using Complex = std::complex<Real>;

  void apply(const Operands<T>& operands) const final;
  void apply_complex(const Operands<Complex>& operands) const final;

 protected:
  /// `widest`, a power of two, is the most lanes that `multiply` takes.
  WindowPlan(const Input<T>& input, const Resources& resources, int widest);

  /// Finishes a window, which lies in `parts()[part]`.
  virtual void multiply(int part, Range window, const Strip<Real>& strip) const = 0;

  /// The rows of each thread, whose windows count from its first.
  [[nodiscard]] const std::vector<Range>& parts() const { return parts_; }
  [[nodiscard]] std::size_t shared_bytes() const { return bytes_of(parts_) + panel_.bytes(); }

 private:
  template <class X>
  void apply_by_rows(const Operands<X>& operands) const;
  void apply_with_complex_factors(const Operands<Complex>& operands) const;
  template <class X>
  void apply_by_columns(const Operands<X>& operands) const;
  void finish_columns(int part, Range window, Strip<Real> panel, const Operands<Real>& operands) const;
  void finish_columns(int part, Range window, Strip<Real> panel, const Operands<Complex>& operands) const;
  template <class Visit>
  void for_each_window(const Visit& visit, bool streams = false) const;
  void cover(int part, Range window, Strip<Real> strip) const;
  [[nodiscard]] bool is_far(std::int64_t lanes) const;

  std::int64_t rows_;
  std::int64_t cols_;
  Order order_;
  int widest_;
  int pieces_;  // Of each part.
  PanelLoops<Real> loops_;
  std::vector<Range> parts_;
  mutable PanelStore<Real> panel_;
};

/// The numbers that such a plan keeps room for in a panel.
template <class T>
std::size_t panel_size(const Input<T>& input) {
  return input.order == Order::row_major ? 0 : input.a.cols * std::min(input.usual_columns, widest_panel<T>);
}

}  // namespace sparsewise::spmm
