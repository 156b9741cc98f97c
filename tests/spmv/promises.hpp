// What every kernel promises, checked against a plain loop over the caller's arrays.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <map>
#include <optional>
#include <sparsewise/sparsewise.hpp>

#include "base/arithmetic.hpp"
#include "spmv/shapes.hpp"
#include "support/instruction_sets.hpp"

namespace sparsewise::test {

template <class T>
constexpr RealOf<T> not_a_number = std::numeric_limits<RealOf<T>>::quiet_NaN();

template <class T, class I, class X>
std::vector<X> plain_product(const Csr<T, I>& a, const std::vector<X>& x) {
  std::vector<X> y(a.rows);
  for (std::int64_t row = 0; row < a.rows; ++row) {
    std::map<I, T> merged;
    for (I k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) merged[a.col_idx[k]] += a.values[k];
    for (const auto& [col, value] : merged) y[row] += value * x[col];
  }
  return y;
}

/// Which part of a complex sum is Inf and which NaN depends on how it is formed.
template <class X>
void expect_same(const std::vector<X>& actual, const std::vector<X>& expected, const char* promise) {
  if (actual.empty() || std::memcmp(actual.data(), expected.data(), actual.size() * sizeof(X)) == 0) return;
  for (std::size_t row = 0; row < expected.size(); ++row) {
    if (actual[row] == expected[row] || (is_nan(actual[row]) && is_nan(expected[row]))) continue;
    if (ComplexScalar<X> && !is_finite(actual[row]) && !is_finite(expected[row])) continue;
    FAIL() << promise << ": row " << row << " is " << actual[row] << ", not " << expected[row];
  }
}

/// A real T takes only the first part.
template <class T>
T number(double real, [[maybe_unused]] double imag) {
  if constexpr (ComplexScalar<T>) {
    return {static_cast<RealOf<T>>(real), static_cast<RealOf<T>>(imag)};
  } else {
    return static_cast<T>(real);
  }
}

/// What values offer to a kernel.
enum class Values {
  unrelated,
  symmetric,
  constant_on_diagonals,
  hermitian,  ///< But for the main diagonal, as after a complex shift.
  real,
  few,  ///< One value on each side of a main diagonal that varies.
  few_real,
};

template <class T>
T value_at(std::int64_t row, std::int64_t col, Values values) {
  if ((values == Values::few || values == Values::few_real) && row != col) {
    return number<T>(2, values == Values::few_real ? 0 : row < col ? 1 : -1);
  }
  const std::int64_t mirrored = row * col + row + col;
  Random random(values == Values::constant_on_diagonals ? std::abs(row - col)
                                                        : mirrored + (values == Values::real ? row : 0));
  const auto real = static_cast<double>(random.below(9) - 4);
  const auto imag = static_cast<double>(random.below(9) - 4);
  if (values == Values::real || values == Values::few_real) return number<T>(real, 0);
  return number<T>(real, values == Values::hermitian && row > col ? -imag : imag);
}

template <class T, class I>
Csr<T, I> matrix_with(const Shape& shape, Values values, std::uint64_t seed = 1) {
  Csr<T, I> a = matrix_of<T, I>(shape, seed);
  for (std::int64_t row = 0; row < a.rows && values != Values::unrelated; ++row) {
    for (I k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) a.values[k] = value_at<T>(row, a.col_idx[k], values);
  }
  return a;
}

/// Vectors of `X`s, and their products with a matrix before and after it gets new values.
template <class X>
class Answers {
 public:
  template <class T, class I>
  Answers(const Csr<T, I>& a, const Csr<T, I>& updated)
      : x_(small_integers<std::vector<X>>(a.cols, 3)),
        old_y_(small_integers<std::vector<X>>(a.rows, 4)),
        poisoned_x_(x_) {
    // Padding tends to point at the first and last columns.
    for (std::int64_t col = 0; col < a.cols; col += 41) {
      poisoned_x_[col] = ComplexScalar<X> && col % 2 == 1 ? number<X>(1, HUGE_VAL) : number<X>(HUGE_VAL, 1);
    }
    if (a.cols > 1) poisoned_x_.back() = not_a_number<X>;
    product_ = plain_product(a, x_);
    poisoned_product_ = plain_product(a, poisoned_x_);
    updated_product_ = plain_product(updated, x_);
    for (std::int64_t row = 0; row < a.rows; ++row)
      combination_.push_back(alpha_ * product_[row] + beta_ * old_y_[row]);
  }

  template <class T>
  void check(const Spmv<T>& plan) const {
    expect_same(product(plan, x_), product_, "beta == 0 does not read y");
    expect_same(product(plan, poisoned_x_), poisoned_product_, "Inf and NaN reach only rows that store them");
    std::vector<X> y = old_y_;
    plan.apply(x_, y, alpha_, beta_);
    expect_same(y, combination_, "alpha and beta");
  }

  template <class T>
  void check_updated(const Spmv<T>& plan) const {
    expect_same(product(plan, x_), updated_product_, "new values");
  }

  template <class I>
  void check_single_product(const Csr<X, I>& a) const {
    std::vector<X> y(a.rows, not_a_number<X>);
    multiply(a.view(), x_, y);
    expect_same(y, product_, "multiply");
    y = old_y_;
    multiply(a.view(), x_, y, alpha_, beta_);
    expect_same(y, combination_, "multiply with alpha and beta");
  }

 private:
  template <class T>
  static std::vector<X> product(const Spmv<T>& plan, const std::vector<X>& x) {
    std::vector<X> y(plan.rows(), not_a_number<X>);
    plan.apply(x, y);
    return y;
  }

  X alpha_ = number<X>(-2, 1);
  X beta_ = number<X>(0.5, -3);
  std::vector<X> x_, old_y_, poisoned_x_;
  std::vector<X> product_, poisoned_product_, updated_product_, combination_;
};

/// A matrix, and the answers that every plan of it must give. A real one must also multiply complex vectors.
template <class T, class I>
class Promises {
 public:
  Promises(const Shape& shape, Values values, Values new_values = Values::unrelated)
      : a_(with_negative_zeros(matrix_with<T, I>(shape, values))),
        updated_(matrix_with<T, I>(shape, new_values, 2)),
        own_(a_, updated_) {
    if constexpr (RealScalar<T>) mixed_.emplace(a_, updated_);
  }

  /// Returns false if the kernel declines.
  [[nodiscard]] bool check(const Options& options) const {
    Csr<T, I> lent = a_;
    std::optional<Spmv<T>> plan;
    try {
      plan.emplace(lent.view(), options);
    } catch (const NotApplicable&) {
      return false;
    }
    EXPECT_TRUE(lent.row_ptr == a_.row_ptr && lent.col_idx == a_.col_idx && lent.values == a_.values);
    if (!options.borrow) spoil(lent);
    own_.check(*plan);
    if (mixed_) mixed_->check(*plan);
    Csr<T, I> fleeting = updated_;
    plan->update_values(fleeting.values);
    spoil(fleeting);
    own_.check_updated(*plan);
    if (mixed_) mixed_->check_updated(*plan);
    return true;
  }

  void check_single_product() const { own_.check_single_product(a_); }

 private:
  static Csr<T, I> with_negative_zeros(Csr<T, I> a) {
    for (T& value : a.values) value = std::real(value) == -4 ? number<T>(-0.0, std::imag(value)) : value;
    return a;
  }

  static void spoil(Csr<T, I>& a) {
    std::ranges::fill(a.row_ptr, 0);
    std::ranges::fill(a.col_idx, 0);
    std::ranges::fill(a.values, not_a_number<T>);
  }

  Csr<T, I> a_;
  Csr<T, I> updated_;
  Answers<T> own_;
  std::optional<Answers<std::complex<RealOf<T>>>> mixed_;
};

using Counts = std::map<std::string, int>;

template <class T, class I>
void check_all_kernels(const Shape& shape, Values values, const std::vector<int>& thread_counts, Counts& accepted,
                       Values new_values = Values::unrelated) {
  const Promises<T, I> promises(shape, values, new_values);
  promises.check_single_product();
  for_each_instruction_set([&] {
    EXPECT_TRUE(promises.check({}));
    for (const std::string& kernel : kernels("spmv")) {
      for (const int threads : thread_counts) {
        SCOPED_TRACE(kernel + " on " + std::to_string(threads));
        accepted[kernel] += promises.check({.kernel = kernel, .threads = threads, .borrow = threads == 2});
      }
    }
  });
}

}  // namespace sparsewise::test
