// Incomplete Cholesky with no fill, from the lower triangle (Meijerink and van der Vorst, 1977).
// It gives L Lᴴ, or L Lᵀ for a matrix that is complex symmetric.
//
// Told the matrix's properties, it also takes a negative definite one, and fixed rows. It then factors S A = L Lᵀ,
// where S holds the signs of the diagonal and the fixed rows' columns are left out, and solves with S L and Lᵀ.
#include <algorithm>

#include "base/text.hpp"
#include "matrix/transpose.hpp"
#include "solve/incomplete.hpp"
#include "solve/rows.hpp"
#include "solve/triangular_factors.hpp"

namespace sparsewise::solvers {
namespace {

template <Scalar T>
class Ic0 final : public TriangularFactors<T> {
  using typename TriangularFactors<T>::Values;

 public:
  Ic0(const Matrix<T>& a, const Setup& setup)
      : TriangularFactors<T>(setup),
        shift_(setup.shift),
        split_(a.rows, setup.threads),
        adjusts_(setup.properties != nullptr && (setup.properties->sign < 0 || setup.properties->fixed_rows > 0)),
        lower_(a, true, false, setup.threads),
        transposed_(transpose_entries(a, setup.threads)),
        upper_(transposed_.matrix(), false, false, setup.threads) {
    if (lower_.first_gap() < a.rows) refuse_missing_diagonal(lower_.first_gap());
    this->plan_solves(lower_.pattern(), upper_.pattern(), factorise(a));
  }

  [[nodiscard]] std::size_t bytes() const override {
    return TriangularFactors<T>::bytes() + lower_.bytes() + transposed_.bytes() + upper_.bytes();
  }
  [[nodiscard]] std::string details() const override { return concat("IC(0), shift ", this->pivots().shift); }

 private:
  [[nodiscard]] Form form_of([[maybe_unused]] const Matrix<T>& a) const {
    if constexpr (ComplexScalar<T>) return properties_of(a, this->threads()).form();
    return Form::hermitian;
  }

  [[nodiscard]] Values factorise(const Matrix<T>& given) const override {
    const Form form = form_of(given);
    const Array<T> adjusted = adjusts_ ? adjusted_values(given) : Array<T>();
    const TriangleMatrix<T> a{lower_.pattern(), adjusts_ ? adjusted.data() : given.values};
    Values made{.lower = Array<T>(given.nnz()), .upper = Array<T>(given.nnz())};
    T* factor = made.lower.data();
    split_.for_each_row([&](std::int64_t row) { std::fill_n(factor + given.row_ptr[row], given.length(row), T{0}); });
    made.pivots = factor_with_shift(shift_, true, [&](double shift) -> Pivots {
      const std::int64_t row = factor_ic0<T>(a, static_cast<RealOf<T>>(shift), factor, this->threads(), form);
      if (row == a.rows()) return {shift};
      return {shift, BadPivot{row, factor[a.diagonal_entry(row)], a.values[a.diagonal_entry(row)]}};
    });
    split_.for_each_row([&](std::int64_t row) {
      for (std::int64_t k = transposed_.row_ptr[row]; k < transposed_.row_ptr[row + 1]; ++k) {
        made.upper[k] = mirrored(factor[transposed_.values[k]], form);
      }
    });
    if (adjusts_) multiply_by_signs(given, factor);
    return made;
  }

  [[nodiscard]] Array<T> adjusted_values(const Matrix<T>& a) const {
    Array<char> is_fixed(a.rows);
    split_.for_each_row([&](std::int64_t row) {
      is_fixed[row] = std::count(a.values + a.row_ptr[row], a.values + a.row_ptr[row + 1], T{0}) == a.length(row) - 1;
    });
    Array<T> values(a.nnz());
    split_.for_each_row([&](std::int64_t row) {
      for (std::int64_t k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) {
        values[k] = a.col_idx[k] != row && is_fixed[a.col_idx[k]] != 0 ? T{0} : a.values[k];
      }
    });
    multiply_by_signs(a, values.data());
    return values;
  }

  void multiply_by_signs(const Matrix<T>& a, T* values) const {
    split_.for_each_row([&](std::int64_t row) {
      if (!(std::real(a.values[lower_.pattern().diagonal_entry(row)]) < 0)) return;
      for (std::int64_t k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) values[k] = -values[k];
    });
  }

  Shift shift_;
  RowSplit split_;
  bool adjusts_;
  TriangleIndex lower_;
  Transposed<std::int64_t> transposed_;
  TriangleIndex upper_;
};

}  // namespace

PreconditionerKind ic0_preconditioner() { return preconditioner_kind<Ic0>("ic0"); }

}  // namespace sparsewise::solvers
