// The dense loops of the factorisation and the substitutions, for the processor at hand.
#pragma once

#include "solve/direct/numeric/strips.hpp"

namespace sparsewise::solvers::direct {

/// Vectors have a whole number of strips, and are aligned. Spans of rows start and end on strips.
template <class F>
struct Dense {
  /// C -= A Bᵀ on and below the diagonal, summed over the columns `depth` of A and B. With `fresh`, C is not read.
  void (*update)(const Strips<F>& c, const Strips<F>& a, const Strips<F>& b, Span rows, Span columns, Span depth,
                 bool fresh);

  /// The same for one column of A itself, but into `out`, with zeros down to the diagonal. The diagonal entry goes to
  /// `pivot`. Returns the `largest_part` below it.
  RealOf<F> (*updated_column)(const Strips<F>& a, const Strips<F>& b, int rows, int column, Span depth, F* out,
                              F& pivot);

  void (*set_column)(const Strips<F>& a, int rows, int column, const F* values, F factor);

  /// Adds each entry (i, j) of `child` to (places[i - child.first], places[j - child.first]) of `parent`, if that is
  /// among `rows` and `columns`. The places rise.
  void (*extend_add)(const Strips<F>& parent, Span rows, Span columns, const Strips<F>& child, const int* places);

  /// x = L⁻¹ x, where L has a unit diagonal and the first `pivots` columns of `l`.
  void (*forward)(const Strips<F>& l, int rows, int pivots, F* x);

  /// x = (I + L G)⁻ᵀ x, where G has `factors` on its diagonal, or ones if that is null. `sums` has a strip's height
  /// for each pivot.
  void (*backward)(const Strips<F>& l, int rows, int pivots, const F* factors, F* x, F* sums);
};

template <class F>
Dense<F> dense_loops();

}  // namespace sparsewise::solvers::direct
