// Matrix files. Link the target sparsewise::io.
#pragma once

#include <filesystem>
#include <sparsewise/csr.hpp>

namespace sparsewise {
namespace io {

/// With any but `general`, a text file holds one triangle.
enum class Symmetry { general, symmetric, skew_symmetric, hermitian };

}  // namespace io

/// Reads a Matrix Market, Harwell-Boeing or Rutherford-Boeing file, plain, compressed or inside a tar or zip archive,
/// or SciPy's .npz. Rows come sorted, with duplicates summed and both triangles of a symmetric file stored.
/// Refuses a matrix that T or I cannot hold, such as a complex one for a real T. A real file may be read as complex.
template <Scalar T = double, Index I = int>
Csr<T, I> read(const std::filesystem::path& path);

/// Writes a file that reads back exactly: Rutherford-Boeing if `path` ends in .rb, Harwell-Boeing for .hb, SciPy's
/// format for .npz, and else Matrix Market. Text is compressed if .gz, .bz2, .xz or .zst follows.
/// Refuses a `symmetry` that `a` does not have. A failure leaves an older file of that name as it was.
template <Scalar T, Index I>
void write(const std::filesystem::path& path, const CsrView<T, I>& a, io::Symmetry symmetry = io::Symmetry::general);

}  // namespace sparsewise
