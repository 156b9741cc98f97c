// Pearson's sums in one pass over a table (Ramroach, Herbert and Joshi, 2020). Each column is summed in double
// precision less its first value, by as many threads as fill the GPU. The host redoes any whose sums it cannot trust.
#include <algorithm>
#include <cmath>

#include "base/value_types.hpp"
#include "cuda/buffer.hpp"
#include "cuda/warp.hpp"
#include "matrix/check.hpp"
#include "pearson/gpu.hpp"

namespace sparsewise::cuda {
namespace {

template <class T>
struct Table {
  const T* data;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t row_stride;
  std::int64_t col_stride;
};

struct ColumnSums {
  learn::ShiftedSums sums;
  double origin;
};

template <class T>
SW_KERNEL(default_block)
void find_origins(Table<T> x, ColumnSums* columns) {
  const std::int64_t col = global_thread();
  if (col >= x.cols) return;
  const T* cells = x.data + col * x.col_stride;
  std::int64_t row = 0;
  while (row < x.rows && !is_finite(cells[row * x.row_stride])) ++row;
  columns[col].origin = row < x.rows ? cells[row * x.row_stride] : 0;
}

// The memory is busy only with some tens of kilobytes in flight on each multiprocessor.
template <class T>
constexpr int cell_batch = 64 / sizeof(T);

SW_DEVICE learn::ShiftedSums with_pair(const learn::ShiftedSums& sums, double u, double v) {
  return {sums.count + 1, sums.x + u, sums.y + v, sums.xx + u * u, sums.yy + v * v, sums.xy + u * v};
}

// Adds `Count` cells, of every `shares`-th row, unless one of them or of their targets is missing.
template <int Count, class T>
SW_DEVICE bool add_whole_batch(const T* cells, std::int64_t cell_stride, double origin, const double* target,
                               std::int64_t shares, learn::ShiftedSums& sums) {
  T loaded[Count];
  T total = 0;
  SW_UNROLL
  for (int k = 0; k < Count; ++k) total += loaded[k] = load_once(cells + k * cell_stride);
  // This test also keeps the loads together, which the assembler would spread among the sums.
  if (is_nan(total)) return false;
  learn::ShiftedSums all = sums;
  SW_UNROLL
  for (int k = 0; k < Count; ++k) all = with_pair(all, loaded[k] - origin, load_constant(target + k * shares));
  if (is_nan(all.xy)) return false;
  sums = {sums.count + Count, all.x, all.y, all.xx, all.yy, all.xy};
  return true;
}

// A column's `shares` threads take its rows in turn. Neighbouring threads read neighbouring cells in either order, and
// a block's warps read the same rows of the target. Its registers are held to what four blocks can have at once.
template <class T>
SW_KERNEL(4 * default_block)
void sum_shares(Table<T> x, const double* target, std::int64_t shares, bool by_rows, const ColumnSums* columns,
                learn::ShiftedSums* parts) {
  if (global_thread() >= shares * x.cols) return;
  const std::int64_t col = (by_rows ? global_thread() : global_warp()) % x.cols;
  const std::int64_t share = by_rows ? global_thread() / x.cols : global_warp() / x.cols * warp_size + lane_index();
  const T* cells = x.data + col * x.col_stride;
  const double origin = columns[col].origin;
  learn::ShiftedSums sums{0, 0, 0, 0, 0, 0};
  const std::int64_t batch_rows = cell_batch<T> * shares;
  SW_NO_UNROLL
  for (std::int64_t first = share; first < x.rows; first += batch_rows) {
    if (first + batch_rows - shares < x.rows &&
        add_whole_batch<cell_batch<T>>(cells + first * x.row_stride, shares * x.row_stride, origin, target + first,
                                       shares, sums)) {
      continue;
    }
    for (std::int64_t row = first; row < first + batch_rows && row < x.rows; row += shares) {
      const double u = cells[row * x.row_stride] - origin;
      if (!is_nan(u) && !is_nan(target[row])) sums = with_pair(sums, u, target[row]);
    }
  }
  parts[col * shares + share] = sums;
}

SW_KERNEL(default_block) void shift_target(double* target, std::int64_t rows, double origin) {
  if (global_thread() < rows) target[global_thread()] -= origin;
}

SW_KERNEL(default_block)
void add_shares(const learn::ShiftedSums* parts, std::int64_t shares, std::int64_t cols, int lane_bits,
                ColumnSums* columns) {
  const int lanes = 1 << lane_bits;
  const int lane = thread_index() & (lanes - 1);
  const std::int64_t col = global_thread() >> lane_bits;
  learn::ShiftedSums sums{0, 0, 0, 0, 0, 0};
  for (std::int64_t share = lane; share < shares && col < cols; share += lanes) {
    const learn::ShiftedSums part = parts[col * shares + share];
    sums = {sums.count + part.count, sums.x + part.x,   sums.y + part.y,
            sums.xx + part.xx,       sums.yy + part.yy, sums.xy + part.xy};
  }
  sums = {group_sum(sums.count, lanes), group_sum(sums.x, lanes),  group_sum(sums.y, lanes),
          group_sum(sums.xx, lanes),    group_sum(sums.yy, lanes), group_sum(sums.xy, lanes)};
  if (col < cols && lane == 0) columns[col].sums = sums;
}

template <class T>
SW_KERNEL(default_block)
void copy_column(Table<T> x, std::int64_t col, T* cells) {
  const std::int64_t row = global_thread();
  if (row < x.rows) cells[row] = x.data[row * x.row_stride + col * x.col_stride];
}

// A table in host memory goes over whole, with whatever lies between its rows or columns.
template <class T>
Table<T> on_device(const Stream& stream, const learn::DenseView<T>& x, Buffer<T>& storage) {
  Table<T> table{x.data, x.rows, x.cols, x.row_stride, x.col_stride};
  if (stream.holds(x.data)) return table;
  const std::int64_t down = (x.rows - 1) * x.row_stride;
  const std::int64_t across = (x.cols - 1) * x.col_stride;
  const std::int64_t lowest = std::min<std::int64_t>(down, 0) + std::min<std::int64_t>(across, 0);
  storage = Buffer<T>(stream, {x.data + lowest, static_cast<std::size_t>(std::abs(down) + std::abs(across) + 1)});
  table.data = storage.data() - lowest;
  return table;
}

template <class T>
Array<ColumnSums> sum_columns(const Stream& stream, const Table<T>& x, std::span<const double> y, double y_origin) {
  const bool by_rows = std::abs(x.col_stride) <= std::abs(x.row_stride) || x.rows < warp_size;
  const std::int64_t least = by_rows ? 1 : warp_size;
  const int threads = resident_blocks(stream, sum_shares<T>, default_block) * default_block;
  const std::int64_t wanted = std::min(threads / x.cols, x.rows / cell_batch<T>);
  const std::int64_t shares = std::max<std::int64_t>(wanted / least, 1) * least;
  const int lane_bits = lane_bits_for(static_cast<double>(shares));
  const Buffer<double> target(stream, y);
  launch(stream, threads_grid(x.rows), shift_target, target.data(), x.rows, y_origin);
  const Buffer<ColumnSums> columns(stream, x.cols);
  const Buffer<learn::ShiftedSums> parts(stream, shares * x.cols);
  launch(stream, threads_grid(x.cols), find_origins<T>, x, columns.data());
  launch(stream, threads_grid(shares * x.cols), sum_shares<T>, x, target.data(), shares, by_rows, columns.data(),
         parts.data());
  launch(stream, threads_grid(x.cols << lane_bits), add_shares, parts.data(), shares, x.cols, lane_bits,
         columns.data());
  return columns.download(stream);
}

template <class T>
learn::Moments exact_moments(const Stream& stream, const Table<T>& x, std::int64_t col, std::span<const double> y) {
  const Buffer<T> cells(stream, x.rows);
  launch(stream, threads_grid(x.rows), copy_column<T>, x, col, cells.data());
  return learn::Moments::exactly(learn::DenseView<T>{cells.download(stream).data(), x.rows, 1}, y);
}

}  // namespace
}  // namespace sparsewise::cuda

namespace sparsewise::learn {

template <Scalar T>
std::vector<Correlation> pearson_on_gpu(const DenseView<T>& x, std::span<const double> target, void* stream_handle) {
  check_length("the target", target.size(), x.rows, "one for each row");
  const cuda::Stream stream(stream_handle);
  std::vector<Correlation> correlations(x.cols, {Moments().coefficient(), 0});
  if (x.rows == 0 || x.cols == 0) return correlations;
  Array<double> downloaded;
  const std::span<const double> y = cuda::on_host(stream, target, downloaded);
  const auto first = std::find_if(y.begin(), y.end(), [](double value) { return std::isfinite(value); });
  const double y_origin = first == y.end() ? 0 : *first;

  cuda::Buffer<T> uploaded;
  const cuda::Table<T> table = cuda::on_device(stream, x, uploaded);
  const Array<cuda::ColumnSums> columns = cuda::sum_columns(stream, table, y, y_origin);
  for (std::int64_t col = 0; col < x.cols; ++col) {
    const std::optional<Moments> quick = Moments::from_sums(columns[col].sums, columns[col].origin, y_origin);
    const Moments moments = quick ? *quick : cuda::exact_moments(stream, table, col, y);
    correlations[col] = {moments.coefficient(), moments.count};
  }
  return correlations;
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, pearson_on_gpu);

}  // namespace sparsewise::learn
