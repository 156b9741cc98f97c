#pragma once

#include <filesystem>
#include <functional>
#include <sparsewise/io.hpp>
#include <string_view>

#include "matrix/convert.hpp"

namespace sparsewise::io {

/// Whatever a file holds is read as this, or as `double`.
using Complex = std::complex<double>;

/// The word that a Matrix Market banner has for it.
std::string_view name_of(Symmetry symmetry);

/// A matrix, and what its file declared about it.
struct MatrixFile {
  AnyCsr matrix{};       ///< Sorted rows, no duplicates, both triangles, the narrowest indices that fit.
  bool pattern = false;  ///< The file has no values, so each of its entries counts as 1.
  Symmetry symmetry = Symmetry::general;
  bool rounded = false;  ///< The file holds integers, and one of them or of their sums lies beyond 2^53.
};

/// Told the share of the work that is done, from 0 to 1, by one thread at a time.
using Progress = std::function<void(double)>;

/// Runs `step`, and adds the file's name to an error that lacks one.
template <class Step>
auto naming(const std::string& file, const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    if (!error.place().file.empty()) throw;
    throw Error(error.code(), error.cause(), {file, error.place().line, error.place().row});
  }
}

MatrixFile read_matrix_file(const std::filesystem::path& path, const Progress& progress = {});

/// In the format that the name asks for. Text has one triangle if `file.symmetry` says so, and no values for a pattern
/// whose values are all 1. Refuses integers that were rounded.
void write_matrix_file(const std::filesystem::path& path, const MatrixFile& file, const Progress& progress = {});

enum class FileFormat { market, rutherford_boeing, harwell_boeing, npz, npy };

/// The format that an output's name asks for. Refuses a name such as "a.mat" or, for a sparse matrix, "a.npy", under
/// which Matrix Market text would mislead every other program.
FileFormat sparse_format_of(const std::filesystem::path& path);
FileFormat dense_format_of(const std::filesystem::path& path);

}  // namespace sparsewise::io
