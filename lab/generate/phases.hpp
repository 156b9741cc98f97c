// Complex matrices for timing, made of real ones.
#pragma once

#include <complex>
#include <sparsewise/csr.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "matrix/convert.hpp"

namespace sparsewise {

/// D A Dᴴ, where D is diagonal with random numbers of magnitude 1. It has the spectrum and the main diagonal of A, is
/// Hermitian to the last bit if A is symmetric, and repeats no other value, so compressing values flatters nothing.
template <Index I>
Csr<std::complex<double>, I> with_phases(Csr<double, I> a);

/// What may become of real values. They stay as "stored", become "complex" with no imaginary parts, or get "phases".
inline std::vector<std::string> value_forms() { return {"stored", "complex", "phases"}; }

/// The matrix in one of those forms. A complex one stays as it is.
AnyCsr in_value_form(AnyCsr a, std::string_view form);

}  // namespace sparsewise
