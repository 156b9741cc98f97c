#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "base/memory.hpp"
#include "base/text.hpp"
#include "io/writers.hpp"

namespace sparsewise::io {
namespace {

constexpr std::int64_t card_width = 80;
constexpr int decimals = 16;     // With the digit before the point, enough for any double.
constexpr int value_width = 25;  // A blank, a sign, those digits, and an exponent such as E-308.

std::string right_aligned(std::string text, std::size_t width) { return text.insert(0, width - text.size(), ' '); }

std::string left_aligned(std::string text, std::size_t width) { return text.append(width - text.size(), ' '); }

std::string header_field(std::int64_t number) { return right_aligned(to_text(number), 14); }

std::string value_text(double value) {
  std::array<char, value_width> text{};
  char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific, decimals).ptr;
  std::replace(text.begin(), end, 'e', 'E');
  return {text.begin(), end};
}

// `count` fields of one width, as many on a line as a card holds.
struct Section {
  static Section of_indices(std::int64_t count, std::int64_t largest) {
    return {count, std::ssize(to_text(largest)) + 1};
  }

  [[nodiscard]] std::int64_t per_line() const { return card_width / width; }
  [[nodiscard]] std::int64_t lines() const { return ceil_div(count, per_line()); }
  [[nodiscard]] std::string index_format() const { return left_aligned(concat("(", per_line(), "I", width, ")"), 16); }

  template <class Field>
  void write(Sink& sink, const Field& field) const {
    constexpr std::size_t piece_bytes = 1 << 15;
    std::string text;
    for (std::int64_t k = 0; k < count; ++k) {
      text += right_aligned(field(k), width);
      if ((k + 1) % per_line() == 0 || k + 1 == count) text += '\n';
      if (text.size() > piece_bytes) sink.write(std::exchange(text, {}));
    }
    sink.write(text);
  }

  std::int64_t count;
  std::int64_t width;
};

// Harwell-Boeing spells it in capitals.
std::string type_of(bool complex, bool square, Storage storage, bool capitals) {
  constexpr std::string_view symmetries = "USZH";
  const std::string type{complex ? 'C' : (storage.pattern ? 'P' : 'R'),
                         square ? symmetries[static_cast<std::size_t>(storage.symmetry)] : 'R', 'A'};
  return capitals ? type : lower_case(type);
}

template <Scalar T, Index I>
void write_columns(Sink& sink, const Csr<T, I>& columns, Storage storage, bool harwell) {
  constexpr std::int64_t parts = ComplexScalar<T> ? 2 : 1;
  const std::int64_t entries = std::ssize(columns.values);
  const Section starts = Section::of_indices(columns.rows + 1, entries + 1);
  const Section rows = Section::of_indices(entries, columns.cols);
  const Section values{storage.pattern ? 0 : parts * entries, value_width};

  sink.write(concat(left_aligned("Written by sparsewise", 72), left_aligned("matrix", 8), "\n"));
  sink.write(concat(header_field(starts.lines() + rows.lines() + values.lines()), header_field(starts.lines()),
                    header_field(rows.lines()), header_field(values.lines()), harwell ? header_field(0) : "", "\n"));
  sink.write(concat(left_aligned(type_of(ComplexScalar<T>, columns.rows == columns.cols, storage, harwell), 14),
                    header_field(columns.cols), header_field(columns.rows), header_field(entries), header_field(0),
                    "\n"));
  sink.write(concat(starts.index_format(), rows.index_format(),
                    storage.pattern ? "" : concat("(", values.per_line(), "E", value_width, ".", decimals, ")"), "\n"));
  starts.write(sink, [&](std::int64_t k) { return to_text(std::int64_t{1} + columns.row_ptr[k]); });
  rows.write(sink, [&](std::int64_t k) { return to_text(columns.col_idx[k] + 1); });
  values.write(sink, [&](std::int64_t k) {
    const T value = columns.values[k / parts];
    return value_text(k % parts == 0 ? std::real(value) : std::imag(value));
  });
}

}  // namespace

void write_boeing(Sink& sink, const AnyCsr& columns, Storage storage, FileFormat format) {
  std::visit([&](const auto& a) { write_columns(sink, a, storage, format == FileFormat::harwell_boeing); }, columns);
}

}  // namespace sparsewise::io
