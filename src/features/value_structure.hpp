#pragma once

#include "matrix/matrix.hpp"

namespace sparsewise {

/// What a sample of the entries says about storing fewer values.
struct ValueStructure {
  double mirrored_share = 0;  ///< Entries whose mirror image across the diagonal is stored, and equal or conjugate.
  double repeated_share = 0;  ///< Entries equal to the one in the same place of the row above.
};

template <class T>
ValueStructure sample_value_structure(const Matrix<T>& a);

/// What a sample says of the values themselves.
struct ValueKinds {
  double common_share = 0;     ///< Entries whose value another of the sample has too.
  double imaginary_share = 0;  ///< Entries with an imaginary part.
};

template <class T>
ValueKinds sample_value_kinds(const Matrix<T>& a);

}  // namespace sparsewise
