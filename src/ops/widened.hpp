// A `float` triangle with a `double` vector, solved in double precision as NumPy's promotion would have it. It reads
// the matrix as it stands and widens each value as it is used, so there is no second copy of the values.
//
// The matrix has been checked, by a plan that was made from it.
#pragma once

#include <cstdint>
#include <span>
#include <sparsewise/csr.hpp>
#include <sparsewise/trsv.hpp>

namespace sparsewise::widened {

/// Replaces the right-hand side `x` by the solution, on the terms of `Trsv`.
template <Index I>
void solve(const CsrView<float, I>& a, Triangle triangle, Diagonal diagonal, Transpose transpose, std::span<double> x);

}  // namespace sparsewise::widened
