// The text of a Matrix Market file: its header and its entries.
#pragma once

#include <cstdint>
#include <string_view>

#include "io/assemble.hpp"
#include "io/line_reader.hpp"
#include "io/matrix_file.hpp"

namespace sparsewise::io {

struct Header {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t entries = 0;  ///< Lines of data to come.
  bool dense = false;        ///< The array format: values without indices, column by column.
  bool vector = false;       ///< One column, whose index is left out.
  bool pattern = false;
  bool integer = false;
  bool complex = false;
  Symmetry symmetry = Symmetry::general;
};

/// Refuses lines without entries, once there are too many for any real file. They would take long to go through.
void check_idle_lines(std::int64_t lines, std::int64_t entries);

/// Reads up to and including the size line. Throws `BadLine`, or `Error` with no place.
Header parse_header(LineReader& lines);

struct Parsed {
  std::int64_t entries = 0;
  std::int64_t lines = 0;
  bool beyond_doubles = false;  ///< An integer is.
};

/// Parses whole lines until they end or `room` is full. Dense entries get no position.
/// If it throws `BadLine`, `done` counts what came before that line.
template <Scalar T>
void parse_entries(std::string_view text, const Header& header, std::span<Entry<T>> room, Parsed& done);

}  // namespace sparsewise::io
