// A planned product in the place of one of Eigen's matrices.
#pragma once

#include <optional>
#include <sparsewise/eigen/views.hpp>
#include <sparsewise/spmv.hpp>
#include <utility>

namespace sparsewise::eigen {
template <Scalar T, Index I>
class Operator;
}  // namespace sparsewise::eigen

template <class T, class I>
struct Eigen::internal::traits<sparsewise::eigen::Operator<T, I>> : traits<SparseMatrix<T, RowMajor, I>> {};

namespace sparsewise::eigen {

/// A planned product that stands in for the matrix: in `op * x`, and as the matrix type of ConjugateGradient (with
/// `Lower | Upper`), BiCGSTAB and GMRES. It keeps a copy of the matrix, and must outlive a solver that is given it.
template <Scalar T = double, Index I = int>
class Operator : public Eigen::EigenBase<Operator<T, I>> {
 public:
  // NOLINTBEGIN(readability-identifier-naming,performance-enum-size): Eigen looks these up.
  using Scalar = T;
  using RealScalar = RealOf<T>;
  using StorageIndex = I;
  enum { ColsAtCompileTime = Eigen::Dynamic, MaxColsAtCompileTime = Eigen::Dynamic, IsRowMajor = 1 };

  /// For Eigen's DiagonalPreconditioner.
  class InnerIterator {
   public:
    InnerIterator(const Operator& a, Eigen::Index row)
        : a_(a.csr_), entry_(a_.row_ptr[row]), end_(a_.row_ptr[row + 1]) {}
    explicit operator bool() const { return entry_ < end_; }
    InnerIterator& operator++() {
      ++entry_;
      return *this;
    }
    [[nodiscard]] I index() const { return a_.col_idx[entry_]; }
    [[nodiscard]] T value() const { return a_.values[entry_]; }

   private:
    const Csr<T, I>& a_;
    I entry_;
    I end_;
  };

  [[nodiscard]] Eigen::Index outerSize() const { return rows(); }
  // NOLINTEND(readability-identifier-naming,performance-enum-size)

  template <class Matrix>
  explicit Operator(const Eigen::SparseCompressedBase<Matrix>& a, const Options& options = {})
      : csr_(to_csr<I>(a)), options_(borrowing(options)), plan_(csr_.view(), options_) {}

  /// Takes the values of a matrix with the same pattern, and keeps the plan.
  template <class Matrix>
  void update_values(const Eigen::SparseCompressedBase<Matrix>& a) {
    std::optional<Array<T>> values = detail::values_like(csr_, a);
    if (!values) throw Error(ErrorCode::invalid_matrix, "the pattern is not the planned one; make a new Operator");
    try {
      plan_.update_values(*values);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::too_large) throw;
      // The memory limit has no room for a second copy of the values, so a new plan borrows this one.
      plan_ = Spmv<T>(CsrView<T, I>{csr_.rows, csr_.cols, csr_.row_ptr, csr_.col_idx, *values}, options_);
    }
    csr_.values = std::move(*values);
  }

  template <class Dense>
  Eigen::Product<Operator, Dense, Eigen::DefaultProduct> operator*(const Eigen::MatrixBase<Dense>& x) const {
    return {*this, x.derived()};
  }

  /// y = alpha A x + beta y, for vectors or for each column of blocks. y is complex if A or x is.
  template <class In, class Out, class V = typename Out::Scalar>
  void apply(const Eigen::MatrixBase<In>& x, Eigen::MatrixBase<Out>& y, std::type_identity_t<V> alpha = 1,
             std::type_identity_t<V> beta = 0) const {
    static_assert(std::same_as<V, typename Eigen::ScalarBinaryOpTraits<V, typename In::Scalar>::ReturnType>,
                  "y cannot hold the product");
    using Vector = Eigen::Vector<V, Eigen::Dynamic>;
    if (x.cols() != y.cols()) throw Error(ErrorCode::invalid_argument, "x and y differ in their numbers of columns");
    for (Eigen::Index k = 0; k < x.cols(); ++k) {
      const Eigen::Ref<const Vector> in(x.col(k).template cast<V>());
      auto out = y.col(k);
      if constexpr (std::is_constructible_v<Eigen::Ref<Vector>, decltype(out)&>) {
        plan_.apply(detail::span_of(in), detail::span_of(out), alpha, beta);
      } else {
        Vector contiguous = out;
        plan_.apply(detail::span_of(in), detail::span_of(contiguous), alpha, beta);
        out = contiguous;
      }
    }
  }

  [[nodiscard]] Eigen::Index rows() const { return csr_.rows; }
  [[nodiscard]] Eigen::Index cols() const { return csr_.cols; }
  [[nodiscard]] CsrView<T, I> view() const { return csr_.view(); }
  [[nodiscard]] const Report& report() const { return plan_.report(); }

 private:
  static Options borrowing(Options options) {
    if (options.device != Device::cpu) throw Error(ErrorCode::unsupported, "Eigen's vectors are not on a GPU");
    options.borrow = true;
    return options;
  }

  Csr<T, I> csr_;
  Options options_;
  Spmv<T> plan_;
};

template <class Matrix>
Operator(const Eigen::SparseCompressedBase<Matrix>&, const Options& = {}) -> Operator<typename Matrix::Scalar>;

}  // namespace sparsewise::eigen

// NOLINTBEGIN(readability-identifier-naming)
template <class T, class I, class Dense, int Kind>
struct Eigen::internal::generic_product_impl<sparsewise::eigen::Operator<T, I>, Dense, Eigen::SparseShape,
                                             Eigen::DenseShape, Kind> {
  using Operator = sparsewise::eigen::Operator<T, I>;

  template <class Out>
  static void evalTo(Out& y, const Operator& a, const Dense& x) {
    a.apply(x, y);
  }
  template <class Out>
  static void addTo(Out& y, const Operator& a, const Dense& x) {
    a.apply(x, y, 1, 1);
  }
  template <class Out>
  static void subTo(Out& y, const Operator& a, const Dense& x) {
    a.apply(x, y, -1, 1);
  }
  template <class Out>
  static void scaleAndAddTo(Out& y, const Operator& a, const Dense& x, typename Out::Scalar alpha) {
    a.apply(x, y, alpha, 1);
  }
};
// NOLINTEND(readability-identifier-naming)
