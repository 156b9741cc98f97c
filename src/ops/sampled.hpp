// The sampled dense product (SDDMM): some entries of L Rᵀ. It is the gradient of A X with respect to A's values.
#pragma once

#include <cstdint>
#include <span>
#include <sparsewise/block.hpp>
#include <sparsewise/scalar.hpp>

#include "matrix/matrix.hpp"

namespace sparsewise::sampled {

/// Places in a matrix, in any order and perhaps repeated. Both lists have one length.
struct Entries {
  std::span<const Column> rows;
  std::span<const Column> cols;
};

/// Sets `values[k]`, or with `adds` raises it, by the dot product of row `rows[k]` of `left` and row `cols[k]` of
/// `right`. The blocks are row-major, of one width, with their strides spelled out, and have those rows.
/// The bits do not depend on `threads`.
template <RealScalar T>
void multiply(const Entries& entries, const BlockView<const T>& left, const BlockView<const T>& right, T* values,
              bool adds, int threads);

}  // namespace sparsewise::sampled
