// Seeded test problems of any size. docs/reference/files.md describes each kind and its keys.
#pragma once

#include <cstdint>
#include <sparsewise/csr.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sparsewise {

/// The matrix of a recipe such as "stencil3d:rows=1e6,points=27,symmetric=no", with sorted rows and no
/// duplicates. It does not depend on the number of threads.
Csr<double, std::int64_t> generate(std::string_view recipe);

/// Whether the recipe's kind is a Hermitian Hamiltonian. Those come from `generate_complex`, and only the others from
/// `generate`.
bool generates_complex(std::string_view recipe);
Csr<std::complex<double>, std::int64_t> generate_complex(std::string_view recipe);

/// Whether the recipe's matrix is symmetric, and so also positive definite.
bool generates_symmetric(std::string_view recipe);

/// A recipe for each kind, with every key at its default.
std::vector<std::string> default_recipes();

}  // namespace sparsewise
