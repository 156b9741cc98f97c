// Incomplete LU with no fill (Meijerink and van der Vorst, 1977).
#include <optional>

#include "base/text.hpp"
#include "matrix/full_diagonal.hpp"
#include "solve/incomplete.hpp"
#include "solve/rows.hpp"
#include "solve/triangular_factors.hpp"

namespace sparsewise::solvers {
namespace {

template <Scalar T>
class Ilu0 final : public TriangularFactors<T> {
  using typename TriangularFactors<T>::Values;

 public:
  Ilu0(const Matrix<T>& a, const Setup& setup)
      : TriangularFactors<T>(setup),
        shift_(setup.shift),
        definite_(setup.definite),
        lower_(index_lower(a, setup.threads)),
        upper_(lower_.pattern().whole, false, false, setup.threads) {
    this->plan_solves(lower_.pattern(), upper_.pattern(), factorise(a));
  }

  [[nodiscard]] std::size_t bytes() const override {
    return TriangularFactors<T>::bytes() + lower_.bytes() + upper_.bytes();
  }
  [[nodiscard]] std::string details() const override { return concat("ILU(0), shift ", this->pivots().shift); }

 private:
  TriangleIndex index_lower(const Pattern& a, int threads) {
    TriangleIndex lower(a, true, true, threads);
    if (lower.first_gap() == a.rows) return lower;
    return {completed_.emplace(a).pattern(), true, true, threads};
  }

  [[nodiscard]] Values factorise(const Matrix<T>& given) const override {
    const Array<T> spread = completed_ ? completed_->spread(given.values) : Array<T>();
    const TriangleMatrix<T> a{lower_.pattern(), completed_ ? spread.data() : given.values};
    Values made{.lower = Array<T>(a.whole.nnz())};
    T* factor = made.lower.data();
    made.pivots = factor_with_shift(shift_, false, [&](double shift) -> Pivots {
      const std::int64_t row = factor_ilu0<T>(a, static_cast<RealOf<T>>(shift), factor, this->threads());
      if (row == a.rows()) return {shift, {}, definite_ ? std::nullopt : first_flipped_row(a, factor)};
      if (completed_ && completed_->is_added(row)) refuse_missing_diagonal(row);
      return {shift, BadPivot{row, factor[a.diagonal_entry(row)], a.values[a.diagonal_entry(row)]}};
    });
    if (definite_) make_pivots_positive(a, factor);
    return made;
  }

  [[nodiscard]] std::optional<std::int64_t> first_flipped_row(const TriangleMatrix<T>& a, const T* factor) const {
    const RowSplit split(a.rows(), this->threads());
    std::vector<std::int64_t> first(split.parts(), a.rows());
    split.for_each_part([&](Range rows, int part) {
      for (std::int64_t row = rows.end - 1; row >= rows.begin; --row) {
        const std::int64_t entry = a.diagonal_entry(row);
        if (a.values[entry] != T{0} && std::real(factor[entry] / a.values[entry]) < 0) first[part] = row;
      }
    });
    const std::int64_t row = std::ranges::min(first);
    return row < a.rows() ? std::optional(row) : std::nullopt;
  }

  // A symmetric matrix has the factors L D Lᵀ, which become L |D| Lᵀ (Gill, Murray, Ponceleón and Saunders, 1992).
  void make_pivots_positive(const TrianglePattern& a, T* factor) const {
    RowSplit(a.rows(), this->threads()).for_each_row([&](std::int64_t row) {
      if (std::real(factor[a.diagonal_entry(row)]) > 0) return;
      for (std::int64_t k = a.diagonal_entry(row); k < a.whole.row_ptr[row + 1]; ++k) factor[k] = -factor[k];
    });
  }

  Shift shift_;
  bool definite_;
  std::optional<FullDiagonal> completed_;  // Elimination fills a diagonal that is not stored.
  TriangleIndex lower_;
  TriangleIndex upper_;
};

}  // namespace

PreconditionerKind ilu0_preconditioner() { return preconditioner_kind<Ilu0>("ilu0"); }

}  // namespace sparsewise::solvers
