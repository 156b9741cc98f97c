#pragma once

#include <vector>

#include "matrix/matrix.hpp"

namespace sparsewise {

/// `balanced_rows` for `pieces` pieces of each thread's part.
inline std::vector<Range> balanced_pieces(const Pattern& a, int threads, int pieces, std::int64_t row_cost) {
  const int count = threads * pieces;
  std::vector<Range> rows(count);
  // Hundreds of searches that miss the caches would take one thread as long as several products.
  const int parts = pieces > 1 ? threads : 1;
  parallel_for(parts, [&](int part) {
    const Range own = share(count, part, parts);
    for (auto piece = static_cast<int>(own.begin); piece < own.end; ++piece) {
      rows[piece] = balanced_rows(a, piece, count, row_cost);
    }
  });
  return rows;
}

}  // namespace sparsewise
