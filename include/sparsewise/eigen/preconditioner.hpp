// Our preconditioners, for Eigen's iterative solvers.
#pragma once

#include <optional>
#include <sparsewise/eigen/operator.hpp>
#include <sparsewise/preconditioner.hpp>
#include <string>
#include <utility>

namespace sparsewise::eigen {

/// For Eigen's iterative solvers, beside an Operator or one of Eigen's own matrices. A matrix with the last one's
/// pattern is only factored again. IC(0) needs the lower triangle stored, and the others both.
template <Scalar T = double, Preconditioning Kind = Preconditioning::ilu0, Index I = int>
class Preconditioner {
 public:
  Preconditioner() = default;

  template <class Matrix>
  explicit Preconditioner(const Matrix& a) {
    compute(a);
  }

  /// For the next `compute`.
  void configure(Shift shift, const Options& options = {}) {
    shift_ = shift;
    options_ = options;
    options_.borrow = false;
    factors_.reset();
  }

  /// For the next `compute`, any of `preconditioner_names()` in place of `Kind`. It copies the tables.
  void choose(std::string name, const PreconditionerOptions& settings = {}, const Options& options = {}) {
    configure(settings.shift, options);
    name_ = std::move(name);
    definite_ = settings.definite;
    coordinates_ = KeptTable(settings.coordinates);
    near_null_space_ = KeptTable(settings.near_null_space);
  }

  /// A bad pivot makes `info()` NumericalIssue, and `solve` throw its error.
  template <class Matrix>
  Preconditioner& compute(const Eigen::SparseCompressedBase<Matrix>& a) {
    try {
      factor(a);
      failure_.reset();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_matrix) throw;
      factors_.reset();
      failure_ = error;
    }
    return *this;
  }

  Preconditioner& compute(const Operator<T, I>& a) { return compute(map(a.view())); }

  template <class Matrix>
  Preconditioner& analyzePattern(const Matrix& /*a*/) {  // NOLINT(readability-identifier-naming)
    return *this;
  }

  template <class Matrix>
  Preconditioner& factorize(const Matrix& a) {
    return compute(a);
  }

  template <class Dense>
  [[nodiscard]] Eigen::Matrix<T, Eigen::Dynamic, Dense::ColsAtCompileTime> solve(
      const Eigen::MatrixBase<Dense>& b) const {
    if (failure_) throw Error(*failure_);
    if (!factors_) throw Error(ErrorCode::invalid_argument, "the preconditioner has no matrix; call compute first");
    Eigen::Matrix<T, Eigen::Dynamic, Dense::ColsAtCompileTime> x(b.rows(), b.cols());
    for (Eigen::Index k = 0; k < b.cols(); ++k) {
      const Eigen::Ref<const Eigen::Vector<T, Eigen::Dynamic>> in(b.col(k));
      auto out = x.col(k);
      factors_->apply(detail::span_of(in), detail::span_of(out));
    }
    return x;
  }

  [[nodiscard]] Eigen::ComputationInfo info() const { return failure_ ? Eigen::NumericalIssue : Eigen::Success; }

 private:
  struct KeptTable {
    explicit KeptTable(const Table& table = {})
        : values(table.values.begin(), table.values.end()), columns(table.columns) {}
    [[nodiscard]] Table view() const { return {values, columns}; }

    Array<double> values;
    int columns;
  };

  template <class Matrix>
  void factor(const Eigen::SparseCompressedBase<Matrix>& a) {
    if (factors_) {
      if (const auto values = detail::values_like(pattern_, a)) return factors_->update_values(*values);
    }
    factors_.reset();
    pattern_ = to_csr<I>(a);
    const PreconditionerOptions settings{shift_, coordinates_.view(), near_null_space_.view(), definite_};
    factors_.emplace(pattern_.view(), name_, settings, options_);
    pattern_.values = Array<T>();
  }

  std::string name_{name_of(Kind)};
  Shift shift_;
  bool definite_ = false;
  KeptTable coordinates_;
  KeptTable near_null_space_;
  Options options_;
  Csr<T, I> pattern_;
  std::optional<sparsewise::Preconditioner<T>> factors_;
  std::optional<Error> failure_;
};

}  // namespace sparsewise::eigen
