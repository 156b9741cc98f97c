#include "solve/pivots.hpp"

#include <algorithm>
#include <cmath>
#include <sparsewise/error.hpp>

#include "base/text.hpp"

namespace sparsewise::solvers {
namespace {

// An automatic shift starts here and doubles (Manteuffel, 1980). At the last, the factors are little but the diagonal.
constexpr double first_shift = 1e-3;
constexpr double last_shift = 1e3;

[[noreturn]] void refuse_row(std::int64_t row, const std::string& cause) {
  throw Error(ErrorCode::invalid_matrix, cause, {.row = row});
}

std::string text_of(std::complex<double> value) {
  if (value.imag() == 0) return to_text(value.real());
  return concat(value.real(), value.imag() < 0 ? " - " : " + ", std::abs(value.imag()), "i");
}

std::string advice_for(std::complex<double> diagonal, bool cholesky, bool automatic) {
  if (cholesky && diagonal.real() <= 0) return "the matrix is not positive definite";
  if (diagonal == 0.0) return "the diagonal entry is zero, so reorder the rows or use no preconditioner";
  return automatic ? concat("no shift up to ", last_shift, " mends that") : "try a diagonal shift";
}

}  // namespace

Pivots factor_with_shift(const Shift& shift, bool cholesky, const std::function<Pivots(double)>& factor) {
  Pivots pivots = factor(shift.amount);
  for (;; pivots = factor(std::max(2 * pivots.shift, first_shift))) {
    const bool last = !shift.automatic || pivots.shift >= last_shift;
    if (!pivots.bad) {
      if (!pivots.flipped_row || last) return pivots;
      continue;
    }
    const auto [row, pivot, diagonal] = *pivots.bad;
    if (!last && (cholesky ? diagonal.real() : std::abs(diagonal)) > 0) continue;
    refuse_row(row, concat(cholesky ? "IC(0)" : "ILU(0)", " meets the pivot ", text_of(pivot), "; ",
                           advice_for(diagonal, cholesky, shift.automatic)));
  }
}

void check_shift(const Shift& shift) {
  if (shift.amount >= 0 && std::isfinite(shift.amount)) return;
  throw Error(ErrorCode::invalid_argument, concat("the shift is ", shift.amount, "; use a finite number from 0 up"));
}

void refuse_missing_diagonal(std::int64_t row) {
  refuse_row(row, "the diagonal entry is missing, so reorder the rows or use no preconditioner");
}

void refuse_jacobi(std::int64_t row, std::complex<double> diagonal) {
  refuse_row(row, concat("Jacobi cannot divide by the diagonal entry ", text_of(diagonal)));
}

}  // namespace sparsewise::solvers
