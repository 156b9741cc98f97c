#include "ops/spmm/problem.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/hash.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "features/row_lengths.hpp"
#include "features/row_neighbours.hpp"
#include "ops/models.hpp"
#include "ops/planned.hpp"
#include "ops/spmm/windows.hpp"
#include "ops/spmv/reference.hpp"

namespace sparsewise::spmm {
namespace {

// A nonzero costs about as much as the row of X that it adds, and 32 bytes more. A row costs two nonzeros.
constexpr double entry_bytes = 32;
constexpr double seconds_per_work = 11e-12;

// Strips at the start, in the middle and at the ragged end of a row show what the others would.
constexpr std::int64_t checked_columns = 4;

}  // namespace

template <Scalar T>
Problem<T>::Problem(const SharedMatrix<T>& a, const BlockKind& blocks, const Options& options)
    : vector_product_(a, options),
      pattern_(a.pattern()),
      input_{vector_product_.matrix(), blocks.order, blocks.columns},
      threads_(planner::checked_threads(options)) {
  set_blocks(blocks);
}

template <Scalar T>
void Problem<T>::set_blocks(const BlockKind& kind) {
  if (kind.columns < 1 || kind.columns > max_dimension) {
    throw Error(ErrorCode::invalid_argument, concat("columns is ", kind.columns, "; use 1 to ", max_dimension));
  }
  require_memory(static_cast<double>(input_.a.rows + input_.a.cols) * static_cast<double>(kind.columns) * sizeof(T),
                 concat("blocks of ", kind.columns, " columns"));
  input_.order = kind.order;
  input_.usual_columns = kind.columns;
}

template <Scalar T>
double Problem<T>::work() const {
  // A complex entry multiplies each lane twice.
  const double row_bytes = static_cast<double>(input_.usual_columns) * sizeof(T) * lanes_of<T>;
  return static_cast<double>(input_.a.nnz() + 2 * input_.a.rows) * (entry_bytes + row_bytes);
}

template <Scalar T>
planner::Outline Problem<T>::outline() const {
  planner::Outline outline = vector_product_.outline();
  outline.operation = "spmm";
  outline.model = &models::spmm;
  outline.kernels = planner::infos_of(kernels());
  outline.call_seconds = seconds_per_work * work();
  // Beside a panel, there is room for a second copy of the pattern: the blocks are far larger than that.
  outline.default_memory_limit +=
      panel_size(input_) * sizeof(T) + (input_.a.nnz() + 2 * input_.a.rows) * sizeof(Column);
  return outline;
}

template <Scalar T>
Features Problem<T>::features() {
  const Matrix<T>& a = input_.a;
  // The first answer is shared with the products with vectors. A later one is being timed.
  const auto of_rows = [&] { return std::pair(row_lengths(a, threads_), sample_row_neighbours(a)); };
  const auto [lengths, neighbours] = std::exchange(has_given_features_, true) ? of_rows() : pattern_.cached(of_rows);
  const double row_bytes = static_cast<double>(input_.usual_columns) * sizeof(T);
  const auto nnz = static_cast<double>(a.nnz());
  return {{planner::work_feature, work()},
          {"value_bytes", sizeof(T)},
          {"complex", ComplexScalar<T> ? 1.0 : 0.0},
          {"columns", static_cast<double>(input_.usual_columns)},
          {"column_major", input_.order == Order::column_major ? 1.0 : 0.0},
          {"block_row_bytes", row_bytes},
          {"x_bytes", row_bytes * static_cast<double>(a.cols)},
          {"y_bytes", row_bytes * static_cast<double>(a.rows)},
          {"span_bytes", row_bytes * neighbours.span},
          {"nnz", nnz},
          {"row_mean", lengths.mean},
          {"column_mean", nnz / std::max(static_cast<double>(a.cols), 1.0)},
          {"row_variation", lengths.deviation / std::max(lengths.mean, 1e-9)},
          {"row_max_share", lengths.longest / std::max(nnz, 1.0)},
          {"length_changes", lengths.change_share},
          {"slice_fill", neighbours.slice_fill},
          {"diagonal_share", neighbours.diagonal_share},
          {"column_share", neighbours.column_share},
          {"twin_share", neighbours.twin_share}};
}

template <Scalar T>
std::unique_ptr<planner::Plan> Problem<T>::build(std::size_t kernel, const Resources& resources) {
  return kernels()[kernel].build(input_, resources);
}

template <Scalar T>
std::int64_t Problem<T>::stride(std::int64_t rows) const {
  return input_.order == Order::row_major ? input_.usual_columns : rows;
}

template <Scalar T>
void Problem<T>::run(planner::Plan& plan) {
  if (x_.empty() && y_.empty()) {
    constexpr std::size_t period = 1021;
    x_.resize(input_.a.cols * input_.usual_columns);
    y_.resize(input_.a.rows * input_.usual_columns);
    const std::span lanes(as_lanes(x_.data()), x_.size() * lanes_of<T>);
    for (std::size_t k = 0; k < lanes.size(); ++k) lanes[k] = static_cast<RealOf<T>>(1 + k % period) / period;
  }
  static_cast<Plan<T>&>(plan).apply(
      {x_.data(), stride(input_.a.cols), y_.data(), stride(input_.a.rows), input_.usual_columns, 1, 0});
}

template <Scalar T>
bool Problem<T>::is_correct(planner::Plan& plan) {
  std::ranges::fill(y_, std::numeric_limits<RealOf<T>>::quiet_NaN());
  run(plan);
  const auto column_of = [&](const Array<T>& block, std::int64_t rows, std::int64_t column) {
    Array<T> vector(rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      vector[row] = block[input_.order == Order::row_major ? row * input_.usual_columns + column : column * rows + row];
    }
    return vector;
  };
  const std::int64_t checks = std::min(checked_columns, input_.usual_columns);
  for (std::int64_t check = 0; check < checks; ++check) {
    check_interrupt();
    const std::int64_t k = check * (input_.usual_columns - 1) / std::max<std::int64_t>(checks - 1, 1);
    const Matrix<T>& a = input_.a;
    if (!spmv::is_product(a, column_of(x_, a.cols, k).data(), column_of(y_, a.rows, k).data())) return false;
  }
  return true;
}

template <Scalar T>
std::uint64_t Problem<T>::fingerprint() const {
  return hash_numbers({vector_product_.fingerprint(), static_cast<std::uint64_t>(input_.usual_columns),
                       static_cast<std::uint64_t>(input_.order), lanes_of<T>});
}

Operation operation() {
  const auto make = []<class T>(const ViewOf<T>& a, const ViewOf<T>* /*b*/, const Options& options) {
    const CheckedMatrix<T> checked(a, Transpose::no, options);
    return std::make_unique<Problem<T>>(checked.matrix, BlockKind{}, checked.options);
  };
  return operation_of<kernels, ValueTypes>("spmm", make);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Problem);

}  // namespace sparsewise::spmm
