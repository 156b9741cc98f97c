#pragma once

#include "matrix/matrix.hpp"

namespace sparsewise {

/// How rows resemble the row above, estimated from slices of eight. Slices are sampled evenly by
/// nonzeros, so each share is one of nonzeros.
struct RowNeighbours {
  double slice_fill = 1;      ///< Nonzeros over the slots of a slice padded to its longest row.
  double run_share = 0;       ///< Entries with one directly to their left.
  double diagonal_share = 0;  ///< Entries with one above and to the left, as in stencils.
  double column_share = 0;    ///< Entries with one directly above.
  double twin_share = 0;      ///< Entries in rows with the columns of the row above, as in finite elements.
  double span = 0;            ///< The geometric mean of the columns that a slice spans.
};

RowNeighbours sample_row_neighbours(const Pattern& a, int threads = 1);

}  // namespace sparsewise
