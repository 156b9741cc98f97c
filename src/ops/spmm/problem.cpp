#include "ops/spmm/problem.hpp"

#include <algorithm>
#include <limits>

#include "base/hash.hpp"
#include "base/interrupt.hpp"
#include "ops/planned.hpp"
#include "ops/spmm/windows.hpp"
#include "ops/spmv/reference.hpp"

namespace sparsewise::spmm {
namespace {

constexpr std::int64_t command_line_columns = 8;

// In vectors, a further column costs a fraction of the first.
double cost_in_vectors(std::int64_t columns) { return 0.8 + 0.2 * static_cast<double>(columns); }

}  // namespace

template <Scalar T>
Problem<T>::Problem(SharedMatrix<T> a, std::int64_t columns, Order order, const Options& options)
    : vector_product_(std::move(a), options), input_{vector_product_.matrix(), order, columns} {}

template <Scalar T>
planner::Outline Problem<T>::outline() const {
  planner::Outline outline = vector_product_.outline();
  outline.operation = "spmm";
  outline.kernels = planner::infos_of(kernels());
  outline.call_seconds *= cost_in_vectors(input_.usual_columns);
  // Beside a panel, there is room for a second copy of the pattern: the blocks are far larger than that.
  outline.default_memory_limit +=
      panel_size(input_) * sizeof(T) + (input_.a.nnz() + 2 * input_.a.rows) * sizeof(Column);
  return outline;
}

template <Scalar T>
Features Problem<T>::features() {
  Features features = vector_product_.features();
  std::ranges::find(features, planner::work_feature, &Feature::name)->value *= cost_in_vectors(input_.usual_columns);
  features.push_back({"columns", static_cast<double>(input_.usual_columns)});
  features.push_back({"column_major", input_.order == Order::column_major ? 1.0 : 0.0});
  return features;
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
    for (std::size_t k = 0; k < x_.size(); ++k) x_[k] = static_cast<T>(1 + k % period) / period;
  }
  static_cast<Plan<T>&>(plan).apply(
      {x_.data(), stride(input_.a.cols), y_.data(), stride(input_.a.rows), input_.usual_columns, 1, 0});
}

template <Scalar T>
bool Problem<T>::is_correct(planner::Plan& plan) {
  std::ranges::fill(y_, std::numeric_limits<T>::quiet_NaN());
  run(plan);
  const auto column_of = [&](const Array<T>& block, std::int64_t rows, std::int64_t column) {
    Array<T> vector(rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      vector[row] = block[input_.order == Order::row_major ? row * input_.usual_columns + column : column * rows + row];
    }
    return vector;
  };
  for (std::int64_t k = 0; k < input_.usual_columns; ++k) {
    check_interrupt();
    const Matrix<T>& a = input_.a;
    if (!spmv::is_product(a, column_of(x_, a.cols, k).data(), column_of(y_, a.rows, k).data())) return false;
  }
  return true;
}

template <Scalar T>
std::uint64_t Problem<T>::fingerprint() const {
  return hash_numbers({vector_product_.fingerprint(), static_cast<std::uint64_t>(input_.usual_columns),
                       static_cast<std::uint64_t>(input_.order)});
}

Operation operation() {
  const auto make = []<class T>(const ViewOf<T>& a, const ViewOf<T>* /*b*/, const Options& options) {
    const CheckedMatrix<T> checked(a, Transpose::no, options);
    return std::make_unique<Problem<T>>(checked.matrix, command_line_columns, Order::row_major, checked.options);
  };
  return operation_of<kernels>("spmm", make);
}

SW_INSTANTIATE_CLASS(SW_REAL_TYPES, Problem);

}  // namespace sparsewise::spmm
