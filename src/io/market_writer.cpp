#include <algorithm>
#include <charconv>
#include <vector>

#include "base/text.hpp"
#include "base/value_types.hpp"
#include "io/writers.hpp"

namespace sparsewise::io {
namespace {

constexpr std::int64_t entries_a_turn = 32768;
// Two indices of 10 digits and numbers of 24 characters, each with a separator.
template <Scalar T>
constexpr std::size_t longest_line = 22 + (ComplexScalar<T> ? 50 : 25);

// A float is written as the double that it equals, so it reads back exactly in either precision.
template <Scalar T>
char* print_line(char* at, std::int64_t row, std::int64_t col, T value, bool pattern) {
  char* const end = at + longest_line<T>;
  at = std::to_chars(at, end, row + 1).ptr;
  *at++ = ' ';
  at = std::to_chars(at, end, col + 1).ptr;
  if (!pattern) {
    *at++ = ' ';
    at = std::to_chars(at, end, std::real(value)).ptr;
  }
  if constexpr (ComplexScalar<T>) {
    *at++ = ' ';
    at = std::to_chars(at, end, value.imag()).ptr;
  }
  *at++ = '\n';
  return at;
}

}  // namespace

template <Scalar T, Index I>
void write_market(Sink& sink, const CsrView<T, I>& a, Storage storage, const Progress& progress) {
  const std::int64_t count = a.row_ptr.back();
  std::int64_t stored = 0;
  for_each_stored(a, {0, count}, storage.symmetry, [&](auto... /*entry*/) { ++stored; });
  const std::string_view field = ComplexScalar<T> ? "complex" : (storage.pattern ? "pattern" : "real");
  sink.write(concat("%%MatrixMarket matrix coordinate ", field, " ", name_of(storage.symmetry), "\n", a.rows, " ",
                    a.cols, " ", stored, "\n"));

  const int parts = threads_for(count, entries_a_turn);
  std::vector<Array<char>> texts(parts);
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t turn = std::min(count - done, parts * entries_a_turn);
    parallel_for(parts, [&](int part) {
      const Range own = share(turn, part, parts);
      texts[part].resize(own.size() * longest_line<T>);
      char* at = texts[part].data();
      for_each_stored(a, {done + own.begin, done + own.end}, storage.symmetry,
                      [&](std::int64_t row, std::int64_t col, DoubleOf<T> value) {
                        at = print_line(at, row, col, value, storage.pattern);
                      });
      texts[part].resize(at - texts[part].data());
    });
    for (const Array<char>& text : texts) sink.write({text.data(), text.size()});
    done += turn;
    if (progress) progress(static_cast<double>(done) / static_cast<double>(count));
  }
}

SW_INSTANTIATE_CSR_FUNCTION(SW_VALUE_TYPES, write_market);

}  // namespace sparsewise::io
