#include "ops/spmm/windows.hpp"

#include <hwy/cache_control.h>

#include <bit>

#include "base/cache.hpp"
#include "base/interrupt.hpp"
#include "base/stealing.hpp"

namespace sparsewise::spmm {
namespace {

// A narrower product is short, and would notice the check.
constexpr std::int64_t interruptible_columns = 32;

// In nonzeros. A row of a column-major block has to be transposed as well.
constexpr std::int64_t row_cost(Order order) { return order == Order::row_major ? 3 : 6; }

constexpr std::int64_t cache_line = 64;

// Beyond this a block comes from memory. Beyond twice as much it is gone from the caches before its next use.
std::int64_t cached_block_bytes(const std::vector<Range>& parts) {
  return static_cast<std::int64_t>(cached_bytes(static_cast<int>(parts.size())));
}

template <class T>
std::size_t checked_panel_size(const Input<T>& input, const Resources& resources) {
  resources.require(panel_size(input) * sizeof(T));
  return panel_size(input);
}

template <class T>
bool has_whole_lines(const Operands<T>& operands) {
  constexpr std::int64_t line = cache_line / sizeof(T);
  return reinterpret_cast<std::uintptr_t>(operands.y) % cache_line == 0 && operands.y_stride % line == 0 &&
         operands.columns % line == 0;
}

template <class Visit>
void for_each_window(Range rows, int piece, int pieces, const Visit& visit) {
  const Range windows = share(ceil_div(rows.size(), window_rows), piece, pieces);
  for (std::int64_t window = windows.begin; window < windows.end; ++window) {
    const std::int64_t row = rows.begin + window * window_rows;
    visit(Range{row, std::min(row + window_rows, rows.end)});
  }
}

}  // namespace

template <class T>
WindowPlan<T>::WindowPlan(const Input<T>& input, const Resources& resources, int widest)
    : rows_(input.a.rows),
      cols_(input.a.cols),
      order_(input.order),
      widest_(widest),
      pieces_(pieces_per_thread(input.a.nnz(), resources.threads)),
      transpose_(std::get<Transposer<T>>(transposers())),
      panel_(checked_panel_size(input, resources)) {
  for (int part = 0; part < resources.threads; ++part) {
    parts_.push_back(balanced_rows(input.a, part, resources.threads, row_cost(order_)));
  }
}

template <class T>
void WindowPlan<T>::apply(const Operands<T>& operands) const {
  order_ == Order::row_major ? apply_by_rows(operands) : apply_by_columns(operands);
}

template <class T>
void WindowPlan<T>::cover(int part, Range window, std::int64_t columns, Strip<T> strip) const {
  while (columns > 0) {
    const auto width = static_cast<int>(std::bit_floor<std::uint64_t>(std::min<std::int64_t>(columns, widest_)));
    multiply(part, window, width, strip);
    strip.x += width;
    strip.y += width;
    columns -= width;
  }
}

template <class T>
void WindowPlan<T>::apply_by_rows(const Operands<T>& operands) const {
  const std::int64_t row_bytes = operands.columns * std::int64_t{sizeof(T)};
  const bool far = cols_ * row_bytes > cached_block_bytes(parts_);
  const bool stream =
      rows_ * row_bytes > 2 * cached_block_bytes(parts_) && operands.beta == 0 && has_whole_lines(operands);
  for_each_piece(static_cast<int>(parts_.size()), pieces_, [this, operands, far, stream](int part, int piece) {
    for_each_window(parts_[part], piece, pieces_, [&](Range window) {
      if (operands.columns >= interruptible_columns) check_interrupt();
      cover(part, window, operands.columns,
            {operands.x, operands.x_stride, operands.y + window.begin * operands.y_stride, operands.y_stride,
             operands.alpha, operands.beta, far, stream});
    });
    if (stream) hwy::FlushStream();
  });
}

template <class T>
void WindowPlan<T>::apply_by_columns(const Operands<T>& operands) const {
  typename PanelStore<T>::Loan loan(panel_, cols_ * std::min(operands.columns, widest_panel<T>));
  T* const panel = loan.data();
  const auto threads = static_cast<int>(parts_.size());
  for (std::int64_t first = 0; first < operands.columns; first += widest_panel<T>) {
    check_interrupt();
    const std::int64_t width = std::min(widest_panel<T>, operands.columns - first);
    const bool far = cols_ * width * std::int64_t{sizeof(T)} > cached_block_bytes(parts_);
    const T* x = operands.x + first * operands.x_stride;
    T* y = operands.y + first * operands.y_stride;
    parallel_for(threads, [=, this](int part) {
      // In a square matrix, a thread then mostly reads the rows that it copied.
      const Range own = rows_ == cols_ ? parts_[part] : share(cols_, part, threads);
      transpose_(x + own.begin, operands.x_stride, width, own.size(), panel + own.begin * width, width, 0);
    });
    for_each_piece(threads, pieces_, [=, this](int part, int piece) {
      alignas(cache_line) T sums[window_rows * widest_panel<T>];
      for_each_window(parts_[part], piece, pieces_, [&](Range window) {
        cover(part, window, width, {panel, width, sums, width, operands.alpha, 0, far, false});
        transpose_(sums, width, window.size(), width, y + window.begin, operands.y_stride, operands.beta);
      });
    });
  }
}

SW_INSTANTIATE_CLASS(SW_REAL_TYPES, WindowPlan);

}  // namespace sparsewise::spmm
