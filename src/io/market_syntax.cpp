#include "io/market_syntax.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "base/text.hpp"
#include "io/symmetry.hpp"
#include "io/words.hpp"

namespace sparsewise::io {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// The words of a line, up to a comment. Those past the sixth are only counted.
struct Words {
  explicit Words(std::string_view line) {
    line = line.substr(0, line.find('%'));
    for (std::size_t at = 0; at < line.size(); ++at) {
      const std::size_t start = at;
      while (at < line.size() && !is_blank(line[at])) ++at;
      if (at == start) continue;
      if (count < words.size()) words[count] = line.substr(start, at - start);
      ++count;
    }
  }

  std::array<std::string_view, 6> words;
  std::size_t count = 0;
};

std::int32_t to_index(std::string_view word, std::int64_t count, std::string_view axis) {
  const std::int64_t index = to_whole(word);
  if (index < 1) throw BadLine{concat("index ", index, "; Matrix Market indices start at 1")};
  if (index > count) throw BadLine{concat(axis, " ", index, " exceeds the ", count, " declared ", axis, "s")};
  return static_cast<std::int32_t>(index - 1);
}

void require_fields(const Words& line, std::size_t count, std::string_view names) {
  if (line.count == count) return;
  throw BadLine{concat("expected ", names, " separated by spaces, but found ", line.count,
                       line.count == 1 ? " field" : " fields")};
}

[[noreturn]] void refuse_carriage_returns() {
  throw BadLine{"lines end in a bare carriage return; save the file with LF or CRLF line ends"};
}

[[noreturn]] void refuse_other_format(std::string_view first_line) {
  if (first_line.starts_with("\xFF\xFE") || first_line.starts_with("\xFE\xFF")) {
    throw Error(ErrorCode::unsupported, "the file is UTF-16 text; save it as UTF-8 or ASCII");
  }
  if (first_line.find("\xC2\xA0") != std::string_view::npos) {
    throw BadLine{"the text has no-break spaces, as pasted from a web page; replace them with plain spaces"};
  }
  constexpr int harwell_boeing_header_lines = 4;
  if (std::ranges::count(first_line, '\r') > harwell_boeing_header_lines) refuse_carriage_returns();
  throw Error(ErrorCode::invalid_file,
              "not a Matrix Market file: it must start with a line such as "
              "\"%%MatrixMarket matrix coordinate real general\". Nor is it Harwell-Boeing or SciPy's .npz");
}

std::size_t choose(std::string_view word, std::initializer_list<std::string> known) {
  const auto* found = std::ranges::find(known, word);
  if (found != known.end()) return found - known.begin();
  throw BadLine{concat("the banner has ", shown(word), " in place of one of: ", join(known, ", "))};
}

Header parse_banner(LineReader& lines) {
  std::string_view line;
  while (std::ranges::all_of(line, is_blank)) {
    check_idle_lines(lines.line_number(), 0);
    const auto next = lines.next_line();
    if (!next) throw Error(ErrorCode::invalid_file, "the file is empty");
    line = next->substr(next->starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  }
  const std::string text = lower_case(line.substr(std::min(line.find_first_not_of("% \t"), line.size())));
  const Words banner(text);
  if (banner.words[0] != "matrixmarket") refuse_other_format(line);
  if (const std::size_t at = line.find('\r'); line.find_first_not_of("\r \t", at) != std::string_view::npos) {
    refuse_carriage_returns();
  }
  require_fields(banner, 5, "%%MatrixMarket, object, format, field and symmetry");

  Header header;
  header.vector = choose(banner.words[1], {"matrix", "vector"}) == 1;
  header.dense = choose(banner.words[2], {"coordinate", "array"}) == 1;
  header.pattern =
      choose(banner.words[3], {"pattern", "real", "double", "float", "integer", "unsigned-integer", "complex"}) == 0;
  header.complex = banner.words[3] == "complex";
  header.integer = banner.words[3].ends_with("integer");
  const std::array symmetries{Symmetry::general, Symmetry::symmetric, Symmetry::skew_symmetric,
                              header.complex ? Symmetry::hermitian : Symmetry::symmetric};
  header.symmetry = symmetries[choose(banner.words[4], {"general", "symmetric", "skew-symmetric", "hermitian"})];
  if (header.dense && header.pattern) throw BadLine{"an array cannot be a pattern"};
  return header;
}

void parse_sizes(const Words& line, Header& header) {
  const std::size_t dimensions = header.vector ? 1 : 2;
  require_fields(line, dimensions + (header.dense ? 0 : 1),
                 concat("the size line, with rows", header.vector ? "" : ", columns", header.dense ? "" : ", entries"));
  header.rows = to_whole(line.words[0]);
  header.cols = header.vector ? 1 : to_whole(line.words[1]);
  if (!header.dense) header.entries = to_whole(line.words[dimensions]);
  if (header.entries < 0) throw BadLine{"a size is negative"};
  check_sizes(header.rows, header.cols, header.symmetry);
  if (!header.dense) return;
  const std::int64_t diagonal = header.symmetry == Symmetry::skew_symmetric ? -header.rows : header.rows;
  header.entries = header.rows * header.cols;
  if (header.symmetry != Symmetry::general) header.entries = (header.entries + diagonal) / 2;
}

// Takes any legal line, and explains an illegal one. False for a blank line or a comment.
template <Scalar T>
bool parse_any_line(std::string_view text, const Header& header, Entry<T>& entry) {
  const Words line(text);
  if (line.count == 0) return false;
  const std::size_t indices = header.dense ? 0 : (header.vector ? 1 : 2);
  constexpr std::array<std::string_view, 3> with_value{"one value", "row and value", "row, column and value"};
  constexpr std::array<std::string_view, 3> without{"", "the row of a pattern", "row and column of a pattern"};
  constexpr std::array<std::string_view, 3> with_parts{"real and imaginary part", "row, real and imaginary part",
                                                       "row, column, real and imaginary part"};
  const std::size_t numbers = header.pattern ? 0 : (header.complex ? 2 : 1);
  require_fields(line, indices + numbers, std::array{without, with_value, with_parts}[numbers][indices]);
  entry.row = indices > 0 ? to_index(line.words[0], header.rows, "row") : 0;
  entry.col = indices > 1 ? to_index(line.words[1], header.cols, "column") : 0;
  entry.value = header.pattern ? 1 : to_number(line.words[indices]);
  if constexpr (ComplexScalar<T>) entry.value.imag(to_number(line.words[indices + 1]));
  return true;
}

// The scanners below stop at the newline that ends every line, so they need no other bound.
const char* skip_blanks(const char* at) {
  while (is_blank(*at)) ++at;
  return at;
}

bool scan_index(const char*& at, std::int64_t count, std::int32_t& index) {
  constexpr int most_digits = 10;
  const char* start = at = skip_blanks(at);
  std::uint64_t number = 0;
  for (; is_digit(*at); ++at) number = number * 10 + (*at - '0');
  index = static_cast<std::int32_t>(number - 1);
  return at - start <= most_digits && number - 1 < static_cast<std::uint64_t>(count);
}

bool scan_value(const char*& at, const char* end, double& value) {
  const auto [stop, status] = std::from_chars(skip_blanks(at), end, value);
  at = stop;
  return status == std::errc();
}

bool scan_value(const char*& at, const char* end, Complex& value) {
  double real = 0;
  double imaginary = 0;
  const bool found = scan_value(at, end, real) && is_blank(*at) && scan_value(at, end, imaginary);
  value = {real, imaginary};
  return found;
}

// The line that nearly every file consists of. Returns its newline, or null to leave it to `parse_any_line`.
template <Scalar T>
const char* scan_plain_line(const char* at, const char* end, const Header& header, Entry<T>& entry) {
  if (!header.dense) {
    if (!scan_index(at, header.rows, entry.row) || !scan_index(at, header.cols, entry.col)) return nullptr;
    if (header.vector || (!header.pattern && !is_blank(*at))) return nullptr;
  }
  entry.value = 1;
  if (!header.pattern && !scan_value(at, end, entry.value)) return nullptr;
  at = skip_blanks(at);
  return *at == '\n' ? at : nullptr;
}

}  // namespace

std::string_view name_of(Symmetry symmetry) {
  constexpr std::array<std::string_view, 4> names{"general", "symmetric", "skew-symmetric", "hermitian"};
  return names[static_cast<std::size_t>(symmetry)];
}

void check_idle_lines(std::int64_t lines, std::int64_t entries) {
  constexpr std::int64_t harmless_lines = 10'000'000;
  constexpr std::int64_t most_for_an_entry = 10;
  if (lines - entries <= harmless_lines + most_for_an_entry * entries) return;
  throw Error(ErrorCode::too_large, concat("more than the limit of ", harmless_lines, " blank and comment lines"));
}

Header parse_header(LineReader& lines) {
  Header header = parse_banner(lines);
  while (const auto text = lines.next_line()) {
    check_idle_lines(lines.line_number(), 0);
    if (const Words line(*text); line.count > 0) {
      parse_sizes(line, header);
      return header;
    }
  }
  throw Error(ErrorCode::invalid_file, "file ends early: the size line is missing");
}

template <Scalar T>
void parse_entries(std::string_view text, const Header& header, std::span<Entry<T>> room, Parsed& done) {
  const bool checks_diagonal = header.symmetry != Symmetry::general && !header.dense;
  const char* end = text.data() + text.size();
  for (const char* at = text.data(); at != end && done.entries < std::ssize(room); ++done.lines) {
    Entry<T>& entry = room[done.entries];
    const char* newline = scan_plain_line(at, end, header, entry);
    bool found = true;
    if (newline == nullptr) {
      newline = std::find(at, end, '\n');
      found = parse_any_line({at, newline}, header, entry);
    }
    if (checks_diagonal && found && entry.row == entry.col) check_diagonal(entry.value, header.symmetry);
    if (header.integer && found && std::abs(std::real(entry.value)) >= most_exact_integer) {
      const Words line({at, newline});
      done.beyond_doubles =
          done.beyond_doubles || is_beyond_doubles(line.words[line.count - 1], std::real(entry.value));
    }
    done.entries += found ? 1 : 0;
    at = newline + 1;
  }
}

template decltype(parse_entries<double>) parse_entries<double>;
template decltype(parse_entries<Complex>) parse_entries<Complex>;

}  // namespace sparsewise::io
