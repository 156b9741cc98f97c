// What one pass over a square matrix shows, and the solvers act on.
#pragma once

#include <cstdint>
#include <optional>
#include <sparsewise/csr.hpp>

#include "matrix/matrix.hpp"
#include "solve/form.hpp"

namespace sparsewise::solvers {

/// A row is fixed if it has no nonzero beside its diagonal, as Dirichlet conditions leave it. The others are free.
/// A complex diagonal entry has the sign of its real part, and the signs in its row are those of the components along
/// it.
struct Properties {
  std::optional<std::int64_t> first_row_not_finite{};
  std::int64_t fixed_rows = 0;
  std::int64_t zero_rows = 0;       ///< With no nonzero at all.
  std::int64_t zero_diagonals = 0;  ///< Stored or not, in rows that have other nonzeros.
  /// 1 or -1 if the diagonals of all free rows have that sign; otherwise 0.
  int sign = 0;
  /// Up to rounding. A Hermitian matrix counts too.
  bool symmetric = false;
  /// The same among the free rows and columns.
  bool symmetric_where_free = false;
  /// That symmetry is A = Aᵀ, and not A = Aᴴ.
  bool complex_symmetric = false;
  /// The mean over the free rows of sum |a_ij - a_ji| / sum (|a_ij| + |a_ji|), off the diagonal.
  double asymmetry = 0;
  /// Symmetric where free, weakly dominant, and with no off-diagonal entry of the diagonal's sign.
  bool laplacian = false;
  /// Every free row adds up to zero, so that the constants are in the null space.
  bool rows_sum_to_zero = false;
  /// The mean over the free rows of min(sum |a_ij| / |a_ii|, 10), off the diagonal.
  double off_diagonal_weight = 0;
  /// The mean share of that sum which has the diagonal's sign.
  double like_signed_share = 0;
  /// The share of the free rows that add up to under 1% of their diagonal, as a differential operator's do.
  double balanced_share = 0;
  /// The mean of log10(|sum a_ij| / |a_ii|), from -6 to 1. It shows the weight of a mass term.
  double row_sum_decades = 0;
  /// Of the real parts of all entries in the free rows.
  double free_sum = 0;
  /// The largest and least magnitudes on the diagonal, zeros apart.
  double largest_diagonal = 0;
  double least_diagonal = 0;
  double largest_entry = 0;
  std::int64_t longest_row = 0;
  /// The share of a row's magnitudes below which its sum counts as zero.
  double rounding = 0;

  [[nodiscard]] Form form() const { return complex_symmetric ? Form::symmetric : Form::hermitian; }
};

template <Scalar T>
Properties properties_of(const Matrix<T>& a, int threads);

}  // namespace sparsewise::solvers
