// Incomplete factorisations with no fill. Each factors A + shift diag(A) into `factor`, which has A's pattern,
// given A's lower triangle with every diagonal stored. Each returns the first row whose pivot it could not
// use, or the number of rows. A Neumann problem's last pivot, which cancels to zero, becomes the diagonal entry.
// Any number of threads gives the same bits.
#pragma once

#include <cstdint>

#include "matrix/triangle.hpp"
#include "solve/form.hpp"

namespace sparsewise::solvers {

/// A = L U on the pattern of A, where L has a unit diagonal. A pivot must be finite and not zero.
template <class T>
std::int64_t factor_ilu0(const TriangleMatrix<T>& a, RealOf<T> shift, T* factor, int threads = 1);

/// A = L Lᴴ on the pattern of the lower triangle, leaving the rest of `factor` alone. A pivot must be positive. In the
/// symmetric form it is L Lᵀ, and a complex pivot need only not be zero.
template <class T>
std::int64_t factor_ic0(const TriangleMatrix<T>& a, RealOf<T> shift, T* factor, int threads = 1,
                        Form form = Form::hermitian);

}  // namespace sparsewise::solvers
