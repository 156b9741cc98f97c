// Threshold pivoting in the fully summed columns of one front.
#pragma once

#include <array>
#include <sparsewise/array.hpp>

#include "solve/direct/numeric/dense.hpp"
#include "solve/form.hpp"

namespace sparsewise::solvers::direct {

/// The matrix has been scaled, so that its largest entries are about 1.
struct Pivoting {
  double threshold = 0;   ///< The least share of its column's largest magnitude that a pivot may have.
  double negligible = 0;  ///< A row and column with nothing larger get the pivot 1, and are left out.
  double suspect = 0;     ///< A column with nothing larger counts as null.
};

/// Factorises panel after panel, and keeps its workspace between them.
template <class F>
class Panel {
 public:
  /// What became of the last panel.
  struct Outcome {
    int pivots = 0;  ///< The columns after them are delayed, and have been updated.
    int nulls = 0;
    bool has_swaps = false;
    bool has_pairs = false;
    std::array<Array<int>, 2> origins;  ///< With swaps, where each of the panel's rows and columns was at first.
    Array<F> inverse;                   ///< The diagonal of D⁻¹.
    Array<F> couplings;                 ///< Its subdiagonal, which only 2 x 2 pivots fill.
  };

  Panel(const Dense<F>& dense, bool symmetric, Form form) : dense_(dense), symmetric_(symmetric), form_(form) {}

  /// `lower` becomes L, without its unit diagonal. For LU, `upper` holds the transposed rows and becomes Uᵀ, without D.
  /// For LDLᵀ it is only written, and becomes L D; for LDLᴴ, the conjugate of that.
  const Outcome& factorise(const Strips<F>& lower, const Strips<F>& upper, int rows, const Pivoting& pivoting,
                           int threads);

 private:
  bool try_symmetric_pivot();
  bool try_pair(F diagonal);
  bool try_unsymmetric_pivot();
  void accept(F pivot, const F* column, F* row, bool is_null);
  void set_upper_column(int column, F* values, F factor);
  [[nodiscard]] F diagonal_of(F computed) const;
  void update_rest();
  [[nodiscard]] int largest_candidate() const;
  void swap_both(int early, int late);
  void swap_lines(int side, int early, int late);
  void note_swap(int side, int early, int late);

  Dense<F> dense_;
  bool symmetric_;
  Form form_;
  std::array<Strips<F>, 2> sides_;
  int rows_ = 0;
  int threads_ = 1;
  int applied_ = 0;  // The pivots whose updates the other columns have had.
  Pivoting pivoting_;
  Outcome outcome_;
  Array<F> column_;
  Array<F> second_;
  Array<F> mixed_;
};

}  // namespace sparsewise::solvers::direct
