#include <algorithm>
#include <sparsewise/io.hpp>

#include "base/value_types.hpp"
#include "io/boeing.hpp"
#include "io/market.hpp"
#include "io/npz.hpp"
#include "io/other_formats.hpp"

namespace sparsewise::io {
namespace {

// The contents tell the format, whatever the file is called.
MatrixFile read_any(Source& source, const Progress& progress) {
  const bool is_text = source.array_name().empty();
  LineReader lines(source);
  try {
    if (!is_text) return read_npz(source);
    return is_boeing(lines.peek()) ? read_boeing(lines) : read_market(lines, progress);
  } catch (const BadLine& bad) {
    const std::int64_t line = std::max<std::int64_t>(1, lines.line_number());
    throw Error(ErrorCode::invalid_file, bad.cause, {.line = is_text ? std::optional(line) : std::nullopt});
  }
}

}  // namespace

MatrixFile read_matrix_file(const std::filesystem::path& path, const Progress& progress) {
  Source source(path);
  return naming(source.name(), [&] {
    refuse_known_formats(source.start(), path);
    MatrixFile file = read_any(source, progress);
    source.verify();
    return file;
  });
}

}  // namespace sparsewise::io

namespace sparsewise {

template <Scalar T, Index I>
Csr<T, I> read(const std::filesystem::path& path) {
  return io::naming(path.string(), [&] { return convert<T, I>(io::read_matrix_file(path).matrix); });
}

SW_INSTANTIATE_CSR_FUNCTION(SW_VALUE_TYPES, read);

}  // namespace sparsewise
