// Right-hand sides and solutions, in NumPy's .npy format or as a Matrix Market array.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <variant>

#include "io/matrix_file.hpp"

namespace sparsewise::io {

template <Scalar T>
struct Dense {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Array<T> values{};  ///< One column after another.
};

using DenseFile = std::variant<Dense<double>, Dense<Complex>>;

/// A vector becomes one column. Empty if the path is not a regular file in that format, compressed or not.
std::optional<DenseFile> read_npy_file(const std::filesystem::path& path);

/// In the format that the name asks for. In .npy, a single column is written as a vector.
void write_dense_file(const std::filesystem::path& path, const DenseFile& file);

}  // namespace sparsewise::io
