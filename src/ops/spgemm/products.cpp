#include "ops/spgemm/products.hpp"

#include <sparsewise/error.hpp>

#include "matrix/transpose.hpp"

namespace sparsewise::spgemm {

template <Scalar T>
Result<T> transposed(const Matrix<T>& a, int threads) {
  require_memory(static_cast<double>(transpose_bytes(a, sizeof(T), threads)), "the transpose's arrays");
  Transposed<T> t = transpose(a, threads);
  Result<T> result{{t.rows, t.cols, {}, {}, std::move(t.col_idx)}, std::move(t.values)};
  if (t.row_ptr.back() > max_dimension) {
    result.wide_row_ptr = std::move(t.row_ptr);
  } else {
    result.row_ptr = convert_array<std::int32_t>(std::move(t.row_ptr));
  }
  return result;
}

template <Scalar T>
Result<T> multiply_once(Factors<T> factors, const ResultLimits& limits, Options options) {
  options.expected_calls = 1;
  Problem<T> problem(std::move(factors), limits, options);
  const planner::Choice choice = planner::choose(problem, options);
  return std::move(*static_cast<Plan<T>&>(*choice.plan).result());
}

template <Scalar T>
Result<T> multiply_three(SharedMatrix<T> left, SharedMatrix<T> middle, SharedMatrix<T> right,
                         const ResultLimits& limits, const Options& options) {
  const int threads = planner::checked_threads(options);
  check_inner_sizes(left, middle, "R", "A");
  check_inner_sizes(middle, right, "A", "P");
  // With R the transpose of P the counts are equal, and R A has fewer, longer rows, which are the faster.
  const bool left_first = Work(left, middle, threads).products() <= Work(middle, right, threads).products();
  constexpr ResultLimits inner_limits{.indices = Indices::narrowest};
  if (left_first) {
    SharedMatrix<T> inner = to_shared(multiply_once<T>({std::move(left), std::move(middle)}, inner_limits, options));
    return multiply_once<T>({std::move(inner), std::move(right)}, limits, options);
  }
  SharedMatrix<T> inner = to_shared(multiply_once<T>({std::move(middle), std::move(right)}, inner_limits, options));
  return multiply_once<T>({std::move(left), std::move(inner)}, limits, options);
}

template <Scalar T>
Repeated<T>::Repeated(Factors<T> factors, const ResultLimits& limits, const Options& options, const Stopwatch& started)
    : problem_(std::make_unique<Problem<T>>(std::move(factors), limits, options)),
      choice_(planner::choose(*problem_, options, started)),
      kept_bytes_(choice_.report.bytes - plan().bytes()) {
  problem_->forget_reference();
  const Result<T>& c = *plan().result();
  if (limits.indices != Indices::wide && !c.is_wide()) return;
  wide_row_ptr_ = c.is_wide() ? c.wide_row_ptr : Array<std::int64_t>(c.row_ptr.begin(), c.row_ptr.end());
  wide_col_idx_.resize(c.col_idx.size());
  parallel_copy(std::span(c.col_idx), wide_col_idx_.data(), choice_.report.threads);
  count_bytes();
}

template <Scalar T>
void Repeated<T>::count_bytes() {
  choice_.report.bytes = kept_bytes_ + plan().bytes() + bytes_of(wide_row_ptr_, wide_col_idx_);
}

template <Scalar T>
void Repeated<T>::update_values(std::span<const T> a_values, std::span<const T> b_values) {
  Factors<T>& factors = problem_->factors();
  naming("A", [&] { factors.a.set_values(a_values); });
  naming("B", [&] { factors.b.set_values(b_values); });
  update_values(factors.a, factors.b);
}

template <Scalar T>
void Repeated<T>::update_matrices(const ViewOf<T>& a, const ViewOf<T>& b) {
  const Factors<T>& factors = problem_->factors();
  const SharedMatrix<T> left = naming("A", [&] { return factors.a.with_values_of(a); });
  update_values(left, naming("B", [&] { return factors.b.with_values_of(b); }));
}

template <Scalar T>
void Repeated<T>::update_values(const Matrix<T>& a, const Matrix<T>& b) {
  const std::span<const T> own = plan().result()->values;
  if (overlap(std::span(a.values, a.nnz()), own) || overlap(std::span(b.values, b.nnz()), own)) {
    throw Error(ErrorCode::invalid_argument,
                "the new values lie in the result that they would overwrite; copy them first");
  }
  plan().refill(a.values, b.values);
  count_bytes();
}

template <Scalar T>
ViewOf<T> Repeated<T>::result() const {
  const Result<T>& c = *plan().result();
  if (wide_row_ptr_.empty()) return CsrView<T, std::int32_t>{c.rows, c.cols, c.row_ptr, c.col_idx, c.values};
  return CsrView<T, std::int64_t>{c.rows, c.cols, wide_row_ptr_, wide_col_idx_, c.values};
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, transposed);
SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, multiply_once);
SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, multiply_three);
SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Repeated);

}  // namespace sparsewise::spgemm
