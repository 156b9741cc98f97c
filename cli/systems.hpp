// Solving for several right-hand sides, by the solver's own choice or by a named Krylov method.
#pragma once

#include <sparsewise/solver.hpp>
#include <string>
#include <vector>

#include "io/dense_file.hpp"
#include "matrix/convert.hpp"

namespace sparsewise::cli {

struct Solution {
  io::DenseFile x{};             ///< Complex if the matrix or b is.
  SolveResult result{};          ///< That of the worst column.
  std::string preconditioner{};  ///< Of a Krylov method that ran alone.
  SolverReport report{};
  double seconds = 0;
};

/// The file holds them as columns, or a single one as a row. Without a file, b is A times a vector of ones.
io::DenseFile right_hand_sides(const std::string& file, const AnyCsr& a);

Solution solve_by_choice(const AnyCsr& a, const io::DenseFile& b, SolverOptions options);

std::vector<std::string> krylov_method_names();

/// `method` is one of those, or "auto" for PCG on a real symmetric or Hermitian matrix, COCG on a complex symmetric
/// one, and BiCGSTAB on any other.
Solution solve_by_krylov(const AnyCsr& a, const io::DenseFile& b, const std::string& method, SolveOptions options);

}  // namespace sparsewise::cli
