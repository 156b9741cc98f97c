#include "io/dense_file.hpp"

#include <sparsewise/error.hpp>
#include <utility>

#include "base/text.hpp"
#include "io/npy.hpp"
#include "io/sink.hpp"

namespace sparsewise::io {
namespace {

template <Scalar T>
DenseFile by_columns(const NpyArray& array) {
  const std::vector<std::int64_t>& shape = array.shape();
  if (shape.empty() || shape.size() > 2) {
    throw Error(ErrorCode::invalid_file, concat("expected one or two dimensions, but the array has ", shape.size()));
  }
  const Array<T> by_rows = array.numbers<T>();
  Dense<T> file{shape[0], shape.size() == 2 ? shape[1] : 1, Array<T>(by_rows.size())};
  for (std::int64_t at = 0; at < std::ssize(by_rows); ++at) {
    file.values[at / file.cols + at % file.cols * file.rows] = by_rows[at];
  }
  return file;
}

template <Scalar T>
void write_npy(Sink& sink, const Dense<T>& a) {
  sink.write(npy_header(npy_type<T>(), a.cols == 1 ? std::vector{a.rows} : std::vector{a.rows, a.cols}, true));
  sink.write(bytes_of<T>(a.values));
}

template <Scalar T>
void write_market_array(Sink& sink, const Dense<T>& a) {
  constexpr std::size_t piece_bytes = 1 << 15;
  std::string text = concat("%%MatrixMarket matrix array ", ComplexScalar<T> ? "complex" : "real", " general\n", a.rows,
                            " ", a.cols, "\n");
  for (const T value : a.values) {
    text += to_text(std::real(value));
    if constexpr (ComplexScalar<T>) text += concat(" ", value.imag());
    text += '\n';
    if (text.size() > piece_bytes) sink.write(std::exchange(text, {}));
  }
  sink.write(text);
}

}  // namespace

std::optional<DenseFile> read_npy_file(const std::filesystem::path& path) {
  // A pipe could not be read again by the reader of its real format.
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return std::nullopt;
  Source source(path);
  if (!source.array_name().empty() || !source.start().starts_with("\x93NUMPY")) return std::nullopt;
  try {
    const NpyArray array(source, path.stem().string());
    DenseFile file = array.is_complex() ? by_columns<Complex>(array) : by_columns<double>(array);
    source.verify();
    return file;
  } catch (const Error& error) {
    throw Error(error.code(), error.cause(), {.file = source.name()});
  }
}

void write_dense_file(const std::filesystem::path& path, const DenseFile& file) {
  const bool as_npy = dense_format_of(path) == FileFormat::npy;
  Sink sink(path);
  std::visit([&](const auto& a) { as_npy ? write_npy(sink, a) : write_market_array(sink, a); }, file);
  sink.commit();
}

}  // namespace sparsewise::io
