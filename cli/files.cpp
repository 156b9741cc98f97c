#include "files.hpp"

#include "base/memory.hpp"
#include "base/text.hpp"
#include "progress.hpp"
#include "tables/corpus.hpp"

namespace sparsewise::cli {

Argument file_argument(std::string& file) {
  return {.names = "FILE",
          .target = &file,
          .help = "A Matrix Market, Harwell-Boeing or .npz file (plain, compressed or archived), or generate:RECIPE",
          .required = true,
          .role = Role::input};
}

Argument output_argument(std::string& path) {
  return {.names = "OUTPUT",
          .target = &path,
          .help = "The file to write: .npz, or .mtx, .rb or .hb, which .gz, .bz2, .xz or .zst may follow",
          .required = true,
          .role = Role::output};
}

io::MatrixFile load(const std::string& file) {
  ProgressBar bar("reading");
  static io::SourceReader reader;
  return reader.load(file, [&](double done) { bar.update(done, file); });
}

io::DenseFile load_dense(const std::string& file, const std::function<void(std::int64_t, std::int64_t)>& check) {
  if (std::optional<io::DenseFile> array = io::read_npy_file(file)) {
    std::visit([&](const auto& a) { check(a.rows, a.cols); }, *array);
    return *std::move(array);
  }
  const auto fill = [&]<class T, class I>(const Csr<T, I>& a) -> io::DenseFile {
    check(a.rows, a.cols);
    require_memory(1.0 * sizeof(T) * a.rows * a.cols, concat("the ", a.rows, " x ", a.cols, " values of ", file));
    io::Dense<T> dense{a.rows, a.cols, Array<T>(a.rows * a.cols, 0)};
    for (std::int64_t row = 0; row < a.rows; ++row) {
      for (auto at = a.row_ptr[row]; at < a.row_ptr[row + 1]; ++at) {
        dense.values[row + a.col_idx[at] * a.rows] = a.values[at];
      }
    }
    return dense;
  };
  return std::visit(fill, load(file).matrix);
}

Output save(const std::string& path, const io::MatrixFile& file) {
  ProgressBar bar("writing");
  io::write_matrix_file(path, file, [&](double done) { bar.update(done, path); });
  const auto describe = [&](const auto& a) -> Output {
    return {{{"file", path}, {"rows", a.rows}, {"cols", a.cols}, {"nonzeros", a.values.size()}},
            concat("wrote ", path, ": ", a.rows, " x ", a.cols, ", ", a.values.size(), " nonzeros")};
  };
  Output output = std::visit(describe, file.matrix);
  if (path == "/dev/stdout") output.text.clear();  // It would read as one more entry.
  return output;
}

}  // namespace sparsewise::cli
