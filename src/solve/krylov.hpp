// The Krylov methods on the CPU, for any operators.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <sparsewise/operator.hpp>
#include <string_view>
#include <vector>

#include "matrix/matrix.hpp"
#include "solve/convergence.hpp"
#include "solve/passes.hpp"

namespace sparsewise::solvers {

template <Scalar T>
class Iteration;

/// What a method applies. Both must stay at their addresses throughout a solve.
template <Scalar T>
struct KrylovOperators {
  const Operator<T>* product = nullptr;
  const Operator<T>* preconditioner = nullptr;  ///< Null for none.
  /// If set, it gives the preconditioner, and is called only once the first guess proves not to be good enough.
  std::function<const Operator<T>*()> make_preconditioner{};
  /// The powers of two by which A was multiplied to make each. At `Krylov::exponent()` they need no further passes.
  int product_exponent = 0;
  int preconditioner_exponent = 0;
};

/// Keeps the work vectors and the rows' weights from one solve to the next. One thread at a time may use it.
template <Scalar T>
class Krylov {
 public:
  Krylov(std::int64_t rows, int threads);

  /// Weighs the rows, in one pass. `a` must last until the next call. Without a matrix all rows weigh the same,
  /// none is fixed, and |A| |x| is estimated.
  void set_matrix(const Matrix<T>& a);

  /// `method` is a file's name in methods/. The vectors have the right length, and are the same or apart.
  /// `x` holds the first guess, and gets the last iterate, even one that is worse.
  KrylovOutcome solve(std::string_view method, const KrylovOperators<T>& operators, std::span<const T> b,
                      std::span<T> x, const KrylovControl& control);

  /// The power of two that brings a typical row near 1, or 0 if it is near enough.
  [[nodiscard]] int exponent() const { return exponent_; }
  [[nodiscard]] std::size_t bytes() const;
  /// Frees the work vectors, such as the basis of GMRES.
  void release_vectors() { vectors_.clear(); }

 private:
  friend class Iteration<T>;

  struct FixedRow {
    Column row;
    T diagonal;
  };

  const std::vector<FixedRow>& fixed_rows();
  /// Made on the first request, with any contents in its rows.
  T* vector(std::size_t index);

  int threads_;
  RowSplit split_;
  std::unique_ptr<Passes<T>> passes_;
  std::optional<Matrix<T>> matrix_;
  int exponent_ = 0;
  bool is_finite_ = true;
  Array<RealOf<T>> weights_;
  std::optional<std::vector<FixedRow>> fixed_rows_;
  std::vector<Array<T>> vectors_;
};

}  // namespace sparsewise::solvers
