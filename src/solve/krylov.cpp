#include "solve/krylov.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "base/value_types.hpp"
#include "solve/method.hpp"
#include "solve/scaling.hpp"

namespace sparsewise::solvers {

template <Scalar T>
Krylov<T>::Krylov(std::int64_t rows, int threads)
    : threads_(threads), split_(rows, threads), passes_(make_passes<T>(split_)) {}

template <Scalar T>
void Krylov<T>::set_matrix(const Matrix<T>& a) {
  using Real = RealOf<T>;
  matrix_ = a;
  fixed_rows_.reset();
  if (weights_.empty()) weights_ = split_.vector<Real>();
  Real* weights = weights_.data();
  std::atomic<bool> all_finite = true;
  std::atomic<bool> needs_scaling = false;
  for_each_row_of(a, threads_, [&](std::int64_t row) {
    Real largest = 0;
    T sum = 0;
    for (std::int64_t k = a.row_ptr[row], end = a.row_ptr[row + 1]; k < end; ++k) {
      largest = std::max(largest, magnitude(a.values[k]));
      sum += a.values[k];
    }
    if (!is_finite(sum) && all_finite) all_finite = false;
    if (!is_harmless(largest) && !needs_scaling) needs_scaling = true;
    weights[row] = largest;
  });
  is_finite_ = all_finite;
  exponent_ = needs_scaling ? exponent_for_matrix<Real>({weights, weights + a.rows}) : 0;
  // An empty row is left to the plain residual.
  split_.for_each_row([weights, scale = PowerOfTwo<Real>(exponent_)](std::int64_t row) {
    weights[row] = weights[row] == 0 ? 0 : 1 / std::max(scale(weights[row]), std::numeric_limits<Real>::min());
  });
}

template <Scalar T>
KrylovOutcome Krylov<T>::solve(std::string_view method, const KrylovOperators<T>& operators, std::span<const T> b,
                               std::span<T> x, const KrylovControl& control) {
  if (weights_.empty()) {
    weights_ = split_.vector<RealOf<T>>();
    split_.for_each_row([weights = weights_.data()](std::int64_t row) { weights[row] = 1; });
  }
  Iteration<T> iteration(*this, find_method(method), operators, b, x, control);
  return solve_scaled(iteration, control);
}

template <Scalar T>
auto Krylov<T>::fixed_rows() -> const std::vector<FixedRow>& {
  if (fixed_rows_) return *fixed_rows_;
  if (!matrix_) return fixed_rows_.emplace();
  const Matrix<T>& a = *matrix_;
  std::vector<std::vector<FixedRow>> parts(split_.parts());
  split_.for_each_part([&](Range rows, int part) {
    for (auto row = static_cast<Column>(rows.begin); row < rows.end; ++row) {
      T diagonal = 0;
      auto [k, end] = a.entries(row);
      for (; k < end && (a.col_idx[k] == row || a.values[k] == T{0}); ++k) diagonal += a.values[k];
      if (k == end && diagonal != T{0}) parts[part].push_back({row, diagonal});
    }
  });
  std::vector<FixedRow> all;
  for (const std::vector<FixedRow>& part : parts) all.insert(all.end(), part.begin(), part.end());
  return fixed_rows_.emplace(std::move(all));
}

// A step that was not finite has left NaN in the padding.
template <Scalar T>
T* Krylov<T>::vector(std::size_t index) {
  if (index >= vectors_.size()) vectors_.resize(index + 1);
  Array<T>& found = vectors_[index];
  if (found.empty()) found.resize(split_.padded_rows());
  std::fill(found.begin() + split_.rows(), found.end(), T{0});
  return found.data();
}

template <Scalar T>
std::size_t Krylov<T>::bytes() const {
  std::size_t bytes = bytes_of(weights_) + (fixed_rows_ ? bytes_of(*fixed_rows_) : 0);
  for (const Array<T>& each : vectors_) bytes += bytes_of(each);
  return bytes;
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Krylov);

}  // namespace sparsewise::solvers
