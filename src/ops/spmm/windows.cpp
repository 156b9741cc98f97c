#include "ops/spmm/windows.hpp"

#include <hwy/cache_control.h>

#include <utility>

#include "base/cache.hpp"
#include "base/interrupt.hpp"
#include "base/stealing.hpp"

namespace sparsewise::spmm {
namespace {

// A narrower product is short, and would notice the check.
constexpr std::int64_t interruptible_lanes = 32;

// In nonzeros. A row of a column-major block has to be transposed as well.
constexpr std::int64_t row_cost(Order order) { return order == Order::row_major ? 3 : 6; }

// Beyond this a block comes from memory. Beyond twice as much it is gone from the caches before its next use.
std::int64_t cached_block_bytes(const std::vector<Range>& parts) {
  return static_cast<std::int64_t>(cached_bytes(static_cast<int>(parts.size())));
}

template <class T>
std::size_t checked_panel_lanes(const Input<T>& input, const Resources& resources) {
  resources.require(panel_size(input) * sizeof(T));
  return panel_size(input) * lanes_of<T>;
}

template <class T>
bool has_whole_lines(const Operands<T>& operands) {
  constexpr std::int64_t line = cache_line / sizeof(T);
  return reinterpret_cast<std::uintptr_t>(operands.y) % cache_line == 0 && operands.y_stride % line == 0 &&
         operands.columns % line == 0;
}

}  // namespace

template <class T>
WindowPlan<T>::WindowPlan(const Input<T>& input, const Resources& resources, int widest)
    : rows_(input.a.rows),
      cols_(input.a.cols),
      order_(input.order),
      widest_(widest),
      pieces_(pieces_per_thread(input.a.nnz(), resources.threads)),
      loops_(panel_loops<Real>()),
      panel_(checked_panel_lanes(input, resources)) {
  for (int part = 0; part < resources.threads; ++part) {
    parts_.push_back(balanced_rows(input.a, part, resources.threads, row_cost(order_)));
  }
}

template <class T>
void WindowPlan<T>::apply(const Operands<T>& operands) const {
  if constexpr (ComplexScalar<T>) {
    apply_complex(operands);
  } else {
    order_ == Order::row_major ? apply_by_rows(operands) : apply_by_columns(operands);
  }
}

template <class T>
void WindowPlan<T>::apply_complex(const Operands<Complex>& operands) const {
  if (order_ == Order::column_major) return apply_by_columns(operands);
  const bool has_real_factors = operands.alpha.imag() == 0 && operands.beta.imag() == 0;
  has_real_factors ? apply_by_rows(operands) : apply_with_complex_factors(operands);
}

template <class T>
template <class Visit>
void WindowPlan<T>::for_each_window(const Visit& visit, bool streams) const {
  for_each_piece(static_cast<int>(parts_.size()), pieces_, [this, visit, streams](int part, int piece) {
    const Range rows = parts_[part];
    const Range windows = share(ceil_div(rows.size(), window_rows), piece, pieces_);
    for (std::int64_t window = windows.begin; window < windows.end; ++window) {
      const std::int64_t row = rows.begin + window * window_rows;
      visit(part, Range{row, std::min(row + window_rows, rows.end)});
    }
    if (streams) hwy::FlushStream();
  });
}

template <class T>
void WindowPlan<T>::cover(int part, Range window, Strip<Real> strip) const {
  for (std::int64_t left = strip.width; left > 0; left -= strip.width) {
    strip.width = std::min<std::int64_t>(left, widest_);
    multiply(part, window, strip);
    strip.x += strip.width;
    strip.y += strip.width;
  }
}

template <class T>
bool WindowPlan<T>::is_far(std::int64_t lanes) const {
  return cols_ * lanes * std::int64_t{sizeof(Real)} > cached_block_bytes(parts_);
}

template <class T>
template <class X>
void WindowPlan<T>::apply_by_rows(const Operands<X>& operands) const {
  constexpr int lanes = lanes_of<X>;
  const bool stream = rows_ * operands.columns * std::int64_t{sizeof(X)} > 2 * cached_block_bytes(parts_) &&
                      operands.beta == X{0} && has_whole_lines(operands);
  const Strip<Real> whole{.x = as_lanes(operands.x),
                          .x_stride = lanes * operands.x_stride,
                          .y = as_lanes(operands.y),
                          .y_stride = lanes * operands.y_stride,
                          .width = lanes * operands.columns,
                          .alpha = std::real(operands.alpha),
                          .beta = std::real(operands.beta),
                          .far = is_far(lanes * operands.columns),
                          .stream = stream};
  for_each_window(
      [this, whole](int part, Range window) {
        if (whole.width >= interruptible_lanes) check_interrupt();
        Strip<Real> strip = whole;
        strip.y += window.begin * strip.y_stride;
        cover(part, window, strip);
      },
      stream);
}

// The kernels scale lane by lane, so the sums pass through a buffer.
template <class T>
void WindowPlan<T>::apply_with_complex_factors(const Operands<Complex>& operands) const {
  for_each_window([this, operands, far = is_far(2 * operands.columns)](int part, Range window) {
    if (2 * operands.columns >= interruptible_lanes) check_interrupt();
    alignas(cache_line) Real sums[window_rows * widest_strip];
    for (std::int64_t first = 0; first < operands.columns; first += widest_strip / 2) {
      const std::int64_t columns = std::min<std::int64_t>(widest_strip / 2, operands.columns - first);
      cover(part, window,
            {as_lanes(operands.x + first), 2 * operands.x_stride, sums, 2 * columns, 2 * columns, 1, 0, far, false});
      loops_.combine(reinterpret_cast<const Complex*>(sums), window.size(), columns,
                     operands.y + window.begin * operands.y_stride + first, operands.y_stride, operands.alpha,
                     operands.beta);
    }
  });
}

template <class T>
template <class X>
void WindowPlan<T>::apply_by_columns(const Operands<X>& operands) const {
  typename PanelStore<Real>::Loan loan(panel_, cols_ * std::min(operands.columns, widest_panel<X>) * lanes_of<X>);
  X* const panel = reinterpret_cast<X*>(loan.data());
  const auto transpose = std::get<Transposer<X>>(std::pair(loops_.transpose, loops_.transpose_complex));
  const auto threads = static_cast<int>(parts_.size());
  for (std::int64_t first = 0; first < operands.columns; first += widest_panel<X>) {
    check_interrupt();
    Operands<X> some = operands;
    some.x += first * operands.x_stride;
    some.y += first * operands.y_stride;
    some.columns = std::min(widest_panel<X>, operands.columns - first);
    parallel_for(threads, [=, this](int part) {
      // In a square matrix, a thread then mostly reads the rows that it copied.
      const Range own = rows_ == cols_ ? parts_[part] : share(cols_, part, threads);
      transpose(some.x + own.begin, some.x_stride, some.columns, own.size(), panel + own.begin * some.columns,
                some.columns, 0);
    });
    const std::int64_t width = some.columns * lanes_of<X>;
    const Strip<Real> strip{as_lanes(panel), width, nullptr, width, width, 1, 0, is_far(width), false};
    for_each_window([=, this](int part, Range window) { finish_columns(part, window, strip, some); });
  }
}

template <class T>
void WindowPlan<T>::finish_columns(int part, Range window, Strip<Real> panel, const Operands<Real>& operands) const {
  alignas(cache_line) Real sums[window_rows * widest_panel<Real>];
  panel.y = sums;
  panel.alpha = operands.alpha;
  cover(part, window, panel);
  loops_.transpose(sums, operands.columns, window.size(), operands.columns, operands.y + window.begin,
                   operands.y_stride, operands.beta);
}

template <class T>
void WindowPlan<T>::finish_columns(int part, Range window, Strip<Real> panel, const Operands<Complex>& operands) const {
  alignas(cache_line) Real buffers[2][window_rows * widest_panel<Real>];
  auto* const by_rows = reinterpret_cast<Complex*>(buffers[0]);
  auto* const by_columns = reinterpret_cast<Complex*>(buffers[1]);
  const std::int64_t columns = operands.columns;
  Complex* const y = operands.y + window.begin;
  const bool is_direct = operands.alpha.imag() == 0 && operands.beta == Complex{0};
  panel.y = buffers[0];
  panel.alpha = is_direct ? operands.alpha.real() : 1;
  cover(part, window, panel);
  if (is_direct) return loops_.transpose_complex(by_rows, columns, window.size(), columns, y, operands.y_stride, 0);
  loops_.transpose_complex(by_rows, columns, window.size(), columns, by_columns, window.size(), 0);
  loops_.combine(by_columns, columns, window.size(), y, operands.y_stride, operands.alpha, operands.beta);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, WindowPlan);

}  // namespace sparsewise::spmm
