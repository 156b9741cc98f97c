// The inverse of the diagonal. A shift would only scale it, which changes no iterate.
#include <algorithm>

#include "base/arithmetic.hpp"
#include "solve/preconditioner.hpp"
#include "solve/rows.hpp"

namespace sparsewise::solvers {
namespace {

template <Scalar T>
class Jacobi final : public PreconditionerPlan<T> {
 public:
  Jacobi(const Matrix<T>& a, const Setup& setup)
      : split_(a.rows, setup.threads), definite_(setup.definite), inverse_(invert_diagonal(a)) {}

  void apply(std::span<const T> b, std::span<T> x) const override {
    split_.for_each_row([b, x, inverse = inverse_.data()](std::int64_t row) { x[row] = inverse[row] * b[row]; });
  }

  void update_values(const Matrix<T>& a) override { inverse_ = invert_diagonal(a); }
  [[nodiscard]] std::int64_t rows() const override { return split_.rows(); }
  [[nodiscard]] std::int64_t cols() const override { return split_.rows(); }
  [[nodiscard]] std::size_t bytes() const override { return bytes_of(inverse_); }
  [[nodiscard]] std::string details() const override { return "Jacobi"; }
  [[nodiscard]] std::span<const T> as_diagonal() const override { return inverse_; }
  [[nodiscard]] bool has_workspace() const override { return false; }

 private:
  [[nodiscard]] Array<T> invert_diagonal(const Matrix<T>& a) const {
    Array<T> inverse(a.rows);
    split_.for_each_row([&](std::int64_t row) {
      const std::span<const Column> columns = a.columns(row);
      const auto found = std::ranges::find(columns, row);
      if (found == columns.end()) refuse_missing_diagonal(row);
      const T entry = a.values[a.row_ptr[row] + (found - columns.begin())];
      inverse[row] = T{1} / (definite_ ? magnitude(entry) : entry);
      if (!is_finite(entry) || !is_finite(inverse[row])) refuse_jacobi(row, entry);
    });
    return inverse;
  }

  RowSplit split_;
  bool definite_;
  Array<T> inverse_;
};

}  // namespace

PreconditionerKind jacobi_preconditioner() { return preconditioner_kind<Jacobi>("jacobi"); }

}  // namespace sparsewise::solvers
