#include "solve/method.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>
#include <vector>

#include "base/random.hpp"
#include "base/value_types.hpp"
#include "solve/scaling.hpp"

namespace sparsewise::solvers {
namespace {

// The vectors that a `Krylov` keeps, by number.
constexpr std::size_t x_vector = 0;
constexpr std::size_t r_vector = 1;
constexpr std::size_t scratch_vector = 2;
constexpr std::size_t first_method_vector = 3;

// The largest of `size_of(row)`, or infinity if one is NaN.
template <class Size>
double largest_of(const RowSplit& split, const Size& size_of) {
  std::vector<double> parts(split.parts());
  split.for_each_part([&](Range rows, int part) {
    double largest = 0;
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const double value = size_of(row);
      if (!(value <= largest)) [[unlikely]]
        largest = std::isnan(value) ? HUGE_VAL : value;
    }
    parts[part] = largest;
  });
  return std::ranges::max(parts);
}

// Slow, and right even where the squares would overflow or vanish.
template <class T>
double careful_norm(const RowSplit& split, const T* vector) {
  const double largest = largest_of(split, [vector](std::int64_t row) { return magnitude(vector[row]); });
  if (largest == 0 || !std::isfinite(largest)) return largest;
  double squares = 0;
  for (std::int64_t row = 0; row < split.rows(); ++row)
    squares += squared_magnitude(DoubleOf<T>{vector[row]} / largest);
  return largest * std::sqrt(squares);
}

}  // namespace

template <Scalar T>
Iteration<T>::Iteration(Krylov<T>& kept, const KrylovMethod& method, const KrylovOperators<T>& operators,
                        std::span<const T> b, std::span<T> x, const KrylovControl& control)
    : kept_(kept),
      method_(method),
      operators_(operators),
      control_(control),
      b_(b),
      callers_x_(x),
      preconditioner_(operators.preconditioner) {}

template <Scalar T>
RealOf<T>* Iteration<T>::real_vector() {
  auto* elements = reinterpret_cast<Real*>(vector());
  std::fill(elements + split().rows(), elements + split().padded_rows(), 0);
  return elements;
}

template <Scalar T>
void Iteration<T>::scale(const T* from, T* to, int exponent) const {
  split().for_each_row([from, to, scale = PowerOfTwo<T>(exponent)](std::int64_t row) { to[row] = scale(from[row]); });
}

template <Scalar T>
template <class Body>
void Iteration<T>::for_each_fixed_row(const Body& body) {
  if (!control_.eliminates_fixed_rows) return;
  const auto& fixed = kept_.fixed_rows();
  RowSplit(std::ssize(fixed), kept_.threads_).for_each_row([&](std::int64_t k) {
    body(fixed[k].row, fixed[k].diagonal);
  });
}

// y = 2^exponent op x. Half of the scaling comes first, so that neither side leaves the range.
template <Scalar T>
void Iteration<T>::apply_scaled(const Operator<T>& op, int exponent, const T* x, T* y) {
  if (exponent == 0) return op.apply({x, b_.size()}, {y, b_.size()});
  T* scaled = kept_.vector(scratch_vector);
  scale(x, scaled, exponent / 2);
  op.apply({scaled, b_.size()}, {y, b_.size()});
  scale(y, y, exponent - exponent / 2);
}

template <Scalar T>
void Iteration<T>::multiply(const T* x, T* y) {
  apply_scaled(*operators_.product, kept_.exponent_ - operators_.product_exponent, x, y);
}

template <Scalar T>
const T* Iteration<T>::diagonal() const {
  if (!is_preconditioned() || operators_.preconditioner_exponent != kept_.exponent_) return nullptr;
  const std::span<const T> entries = preconditioner_->as_diagonal();
  return entries.size() == b_.size() ? entries.data() : nullptr;
}

template <Scalar T>
void Iteration<T>::precondition(const T* r, T* z) {
  if (!is_preconditioned()) return scale(r, z, 0);
  if (const T* entries = diagonal()) return passes().scale(z, entries, r);
  apply_scaled(*preconditioner_, operators_.preconditioner_exponent - kept_.exponent_, r, z);
  for_each_fixed_row([z](Column row, T /*diagonal*/) { z[row] = 0; });
}

template <Scalar T>
void Iteration<T>::precondition_or_weigh(const T* r, T* z) {
  is_preconditioned() ? precondition(r, z) : passes().weigh(z, weights(), r);
}

template <Scalar T>
Norms Iteration<T>::norms_of(const T* vector) const {
  const Squares squares = passes().squares(vector, weights());
  const bool in_range = std::isfinite(squares.plain) && squares.plain > std::sqrt(std::numeric_limits<Real>::min());
  return {in_range || std::isnan(squares.plain) ? std::sqrt(squares.plain) : careful_norm(split(), vector),
          std::sqrt(squares.weighted)};
}

// Weighing takes a pass, so it waits until the plain norm is small.
template <Scalar T>
double Iteration<T>::size_of_r(double squares) const {
  const double plain = std::sqrt(squares) / b_norms_.plain;
  if (plain > convergence_->aim() || std::isinf(control_.scaled_slack)) return plain;
  return convergence_->size_of({std::sqrt(squares), std::sqrt(passes().squares(r_, weights()).weighted)});
}

template <Scalar T>
bool Iteration<T>::step(double squares) {
  return convergence_->step(std::sqrt(squares) / b_norms_.plain, size_of_r(squares));
}

template <Scalar T>
void Iteration<T>::subtract_product() {
  multiply(x_, r_);
  split().for_each_row([r = r_, b = b_.data(), scale = PowerOfTwo<T>(b_exponent_)](std::int64_t row) {
    r[row] = scale(b[row]) - r[row];
  });
}

template <Scalar T>
void Iteration<T>::refresh_residual() {
  subtract_product();
  for_each_fixed_row([r = r_](Column row, T /*diagonal*/) { r[row] = 0; });
}

template <Scalar T>
ScaledSystem::Traits Iteration<T>::traits() const {
  return {std::numeric_limits<Real>::epsilon(), std::numeric_limits<Real>::min(), method_.calls_per_iteration};
}

template <Scalar T>
double Iteration<T>::largest_in_b() {
  return largest_of(split(), [b = b_](std::int64_t row) { return magnitude(b[row]); });
}

template <Scalar T>
double Iteration<T>::largest_in_weighted_b(int exponent) {
  return largest_of(split(), [b = b_, w = weights(), scale = PowerOfTwo<T>(exponent)](std::int64_t row) {
    return magnitude(scale(b[row])) * w[row];
  });
}

template <Scalar T>
Norms Iteration<T>::load(int exponent) {
  b_exponent_ = exponent;
  x_ = kept_.vector(x_vector);
  r_ = kept_.vector(r_vector);
  std::atomic<bool> is_zero = true;
  split().for_each_part([&](Range rows, int /*part*/) {
    const std::span<const T> guess = callers_x_.subspan(rows.begin, rows.size());
    if (std::ranges::any_of(guess, [](T element) { return element != T{0}; })) is_zero = false;
    std::ranges::transform(guess, x_ + rows.begin, PowerOfTwo<T>(exponent - kept_.exponent_));
    std::ranges::transform(b_.subspan(rows.begin, rows.size()), r_ + rows.begin, PowerOfTwo<T>(exponent));
  });
  for_each_fixed_row([&, scale = PowerOfTwo<T>(kept_.exponent_)](Column row, T diagonal) {
    x_[row] = r_[row] / scale(diagonal);
    if (x_[row] != T{0} && is_zero) is_zero = false;
  });
  r_is_b_ = is_zero && kept_.is_finite_;
  return b_norms_ = norms_of(r_);
}

template <Scalar T>
Norms Iteration<T>::compute_residual() {
  if (std::exchange(r_is_b_, false)) return b_norms_;
  const int exponent = b_exponent_ - kept_.exponent_;
  split().for_each_row([x = x_, in = PowerOfTwo<T>(exponent), out = PowerOfTwo<T>(-exponent)](std::int64_t row) {
    x[row] = in(out(x[row]));
  });
  subtract_product();
  return norms_of(r_);
}

// Without the matrix, random signs keep the terms of a row from cancelling. Their sum is then about their 2-norm,
// which is a few times less than the sum of their magnitudes.
template <Scalar T>
Norms Iteration<T>::product_magnitudes() {
  constexpr Real usual_ratio = 2;
  T* terms = kept_.vector(first_method_vector);
  if (!kept_.matrix_) {
    T* signed_x = kept_.vector(first_method_vector + 1);
    split().for_each_row([signed_x, x = x_](std::int64_t row) {
      signed_x[row] = (Random(row).next() % 2 == 0 ? usual_ratio : -usual_ratio) * x[row];
    });
    multiply(signed_x, terms);
    return norms_of(terms);
  }
  const Matrix<T>& a = *kept_.matrix_;
  for_each_row_of(a, kept_.threads_, [&, x = x_, scale = PowerOfTwo<T>(kept_.exponent_)](std::int64_t row) {
    Real sum = 0;
    for (auto [k, end] = a.entries(row); k < end; ++k) sum += magnitude(scale(a.values[k]) * x[a.col_idx[k]]);
    terms[row] = sum;
  });
  return norms_of(terms);
}

template <Scalar T>
Fault Iteration<T>::iterate(Convergence& convergence) {
  if (convergence_ == nullptr && operators_.make_preconditioner) preconditioner_ = operators_.make_preconditioner();
  convergence_ = &convergence;
  next_vector_ = first_method_vector;
  for_each_fixed_row([r = r_](Column row, T /*diagonal*/) { r[row] = 0; });
  return method_.iterate.template get<T>()(*this);
}

template <Scalar T>
void Iteration<T>::store() {
  scale(x_, callers_x_.data(), kept_.exponent_ - b_exponent_);
}

template <Scalar T>
void Iteration<T>::store_zero() {
  split().for_each_row([x = callers_x_](std::int64_t row) { x[row] = 0; });
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Iteration);

}  // namespace sparsewise::solvers
