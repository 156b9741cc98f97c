#include "io/boeing.hpp"

#include <algorithm>
#include <vector>

#include "base/memory.hpp"
#include "base/text.hpp"
#include "io/assemble.hpp"
#include "io/fortran_fields.hpp"
#include "io/symmetry.hpp"
#include "io/words.hpp"

namespace sparsewise::io {
namespace {

struct BoeingHeader {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t entries = 0;
  bool pattern = false;
  bool integer = false;
  bool complex = false;
  Symmetry symmetry = Symmetry::general;
  std::vector<FortranFormat> formats;  // Of the column starts, the row indices and the values.
};

std::string_view header_line(LineReader& lines) {
  const std::optional<std::string_view> line = lines.next_line();
  if (!line) throw BadLine{"file ends early: the header is incomplete"};
  return *line;
}

void parse_type_and_sizes(std::string_view line, BoeingHeader& header) {
  std::vector<std::string_view> words;
  split_words(line, words);
  const std::string type = lower_case(words[0]);
  if (type[2] == 'e') {
    throw Error(ErrorCode::unsupported,
                concat("elemental (unassembled) Harwell-Boeing type ", words[0], " is not supported"));
  }
  if (words.size() < 4) throw BadLine{"expected the type, rows, columns and entries"};
  header.pattern = type[0] == 'p' || type[0] == 'q';
  header.integer = type[0] == 'i';
  header.complex = type[0] == 'c';
  if (type[1] == 's') header.symmetry = Symmetry::symmetric;
  if (type[1] == 'h') header.symmetry = header.complex ? Symmetry::hermitian : Symmetry::symmetric;
  if (type[1] == 'z') header.symmetry = Symmetry::skew_symmetric;
  header.rows = to_whole(words[1]);
  header.cols = to_whole(words[2]);
  header.entries = to_whole(words[3]);
  if (header.entries < 0) throw BadLine{"a size is negative"};
  check_sizes(header.rows, header.cols, header.symmetry);
}

// Each is in brackets, which may nest.
void parse_formats(std::string_view line, BoeingHeader& header) {
  const std::size_t needed = header.pattern ? 2 : 3;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < line.size() && header.formats.size() < needed; ++at) {
    if (line[at] == '(' && depth++ == 0) start = at;
    if (line[at] == ')' && --depth == 0) header.formats.emplace_back(line.substr(start, at + 1 - start));
  }
  if (header.formats.size() < needed) throw BadLine{concat("expected ", needed, " Fortran formats, such as (16I5)")};
}

BoeingHeader read_header(LineReader& lines) {
  header_line(lines);
  std::vector<std::string_view> counts;
  constexpr std::size_t counts_width = 70;  // Five of 14 characters. A card's number may follow.
  split_words(header_line(lines).substr(0, counts_width), counts);
  const bool has_right_hand_sides = counts.size() > 4 && to_whole(counts[4]) > 0;
  BoeingHeader header;
  parse_type_and_sizes(header_line(lines), header);
  parse_formats(header_line(lines), header);
  if (has_right_hand_sides) header_line(lines);
  return header;
}

// Memory is taken as numbers arrive, never on the header's word.
std::vector<std::int64_t> read_column_starts(LineReader& lines, const BoeingHeader& header) {
  FortranFields fields(lines, header.formats[0], header.cols + 1, "column starts");
  std::vector<std::int64_t> starts;
  for (std::int64_t col = 0; col <= header.cols; ++col) {
    const std::int64_t start = fields.next_whole();
    if (col == 0 && start != 1) throw BadLine{concat("the first column starts at ", start, "; indices start at 1")};
    if (col > 0 && start < starts.back())
      throw BadLine{concat("column starts fall from ", starts.back(), " to ", start)};
    starts.push_back(start);
  }
  if (starts.back() - 1 == header.entries) return starts;
  throw BadLine{concat(header.entries, " entries declared, but the columns hold ", starts.back() - 1)};
}

template <Scalar T>
Array<Entry<T>> read_positions(LineReader& lines, const BoeingHeader& header) {
  const std::vector<std::int64_t> starts = read_column_starts(lines, header);
  FortranFields fields(lines, header.formats[1], header.entries, "row indices");
  Array<Entry<T>> entries;
  for (std::int32_t col = 0; col < header.cols; ++col) {
    for (std::int64_t left = starts[col + 1] - starts[col]; left > 0; --left) {
      const std::int64_t row = fields.next_whole();
      if (row < 1 || row > header.rows) throw BadLine{concat("row ", row, " is not within 1 to ", header.rows)};
      entries.push_back({static_cast<std::int32_t>(row - 1), col, 1});
    }
  }
  return entries;
}

// Returns whether a value lies beyond the integers of a double.
template <Scalar T>
bool read_values(LineReader& lines, const BoeingHeader& header, Array<Entry<T>>& entries) {
  FortranFields fields(lines, header.formats[2], header.entries * (header.complex ? 2 : 1),
                       header.complex ? "real and imaginary parts" : "values");
  for (Entry<T>& entry : entries) {
    entry.value = fields.next_number();
    if constexpr (ComplexScalar<T>) entry.value.imag(fields.next_number());
    if (entry.row == entry.col) check_diagonal(entry.value, header.symmetry);
  }
  return fields.has_rounded();
}

template <Scalar T>
MatrixFile read_body(LineReader& lines, const BoeingHeader& header) {
  require_memory(static_cast<double>(header.entries) * sizeof(Entry<T>), concat(header.entries, " declared entries"));
  Array<Entry<T>> entries = read_positions<T>(lines, header);
  const bool large = !header.pattern && read_values(lines, header, entries);
  MatrixFile file = assemble(header.rows, header.cols, entries, header.symmetry);
  file.pattern = header.pattern;
  file.rounded = header.integer && (file.rounded || large);
  return file;
}

}  // namespace

bool is_boeing(std::string_view start) {
  if (std::ranges::count(start, '\n') < 3) return false;
  for (int line = 0; line < 2; ++line) start.remove_prefix(start.find('\n') + 1);
  const std::string type = lower_case(start.substr(std::min(start.find_first_not_of(" \t"), start.size()), 4));
  return type.size() == 4 && type.find_first_of("rcpiq") == 0 && type.find_first_of("suhzr", 1) == 1 &&
         type.find_first_of("ae", 2) == 2 && is_blank(type[3]);
}

MatrixFile read_boeing(LineReader& lines) {
  const BoeingHeader header = read_header(lines);
  return header.complex ? read_body<Complex>(lines, header) : read_body<double>(lines, header);
}

}  // namespace sparsewise::io
