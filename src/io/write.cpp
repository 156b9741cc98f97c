// From a file's name to its writer.
#include <algorithm>
#include <array>
#include <sparsewise/io.hpp>
#include <utility>

#include "base/text.hpp"
#include "base/value_types.hpp"
#include "io/npy.hpp"
#include "io/symmetry.hpp"
#include "io/writers.hpp"
#include "matrix/check.hpp"

namespace sparsewise::io {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

// A name such as "a.rua" is refused too, as it makes a claim about the matrix.
void refuse_other_formats(const fs::path& path, std::string_view known) {
  for (const std::string& extension : {extension_of(path), extension_of(path.stem())}) {
    for (const char* other :
         {".tar", ".tgz", ".zip", ".npy", ".npz", ".mat", ".hb", ".rb", ".rua", ".rsa", ".cua", ".csa", ".cha"}) {
      if (extension != other) continue;
      throw Error(ErrorCode::unsupported,
                  concat("cannot write ", other, " files here; name it ", known,
                         ", to which .gz, .bz2, .xz or .zst may be added"),
                  {.file = path.string()});
    }
  }
}

// The stored entries, or with `Transpose::yes` their mirror images, sorted and with duplicates summed.
template <Scalar T, Index I>
AnyCsr canonical(const CsrView<T, I>& a, Symmetry stored, Transpose transpose) {
  const bool flips = transpose == Transpose::yes;
  Array<Entry<DoubleOf<T>>> entries;
  entries.reserve(a.values.size());
  for_each_stored(a, {0, std::ssize(a.values)}, stored, [&](std::int32_t row, std::int32_t col, T value) {
    entries.push_back({flips ? col : row, flips ? row : col, value});
  });
  return assemble(flips ? a.cols : a.rows, flips ? a.rows : a.cols, entries, Symmetry::general).matrix;
}

void write_array(Sink& sink, const std::string& name, const std::string& header, std::string_view bytes) {
  sink.begin_member(name + ".npy", header.size() + bytes.size());
  sink.write(header);
  sink.write(bytes);
}

template <class T>
void write_array(Sink& sink, const std::string& name, std::span<const T> items) {
  write_array(sink, name, npy_header(npy_type<T>(), {std::ssize(items)}), bytes_of(items));
}

// As `scipy.sparse.save_npz` saves a `csr_array`.
template <Scalar T, Index I>
void write_npz(Sink& sink, const CsrView<T, I>& a) {
  write_array(sink, "indices", a.col_idx);
  write_array(sink, "indptr", a.row_ptr);
  write_array(sink, "format", npy_header("S3", {}), "csr");
  write_array<std::int64_t>(sink, "shape", std::array{a.rows, a.cols});
  write_array(sink, "data", a.values);
  write_array(sink, "_is_array", npy_header("b1", {}), "\1");
}

template <Scalar T, Index I>
void write_view(const fs::path& path, const CsrView<T, I>& a, Storage storage, const Progress& progress) {
  const FileFormat format = sparse_format_of(path);
  storage.pattern = storage.pattern && std::ranges::all_of(a.values, [](T value) { return value == T{1}; });
  if (RealScalar<T> && storage.symmetry == Symmetry::hermitian) storage.symmetry = Symmetry::symmetric;
  Sink sink(path);
  if (format == FileFormat::market) {
    write_market(sink, a, storage, progress);
  } else if (format == FileFormat::npz) {
    write_npz(sink, a);
  } else {
    write_boeing(sink, canonical(a, storage.symmetry, Transpose::yes), storage, format);
  }
  sink.commit();
}

void require_symmetry(const AnyCsr& matrix, Symmetry symmetry) {
  const auto check = [&](const auto& a) {
    const std::string refusal = concat("the matrix is not ", name_of(symmetry), ": ");
    if (a.rows != a.cols) throw Error(ErrorCode::invalid_matrix, concat(refusal, "it is ", a.rows, " x ", a.cols));
    if (const auto entry = first_asymmetry(a, symmetry)) {
      throw Error(ErrorCode::invalid_matrix,
                  concat(refusal, "the entry in column ", entry->second, " has no matching mirror image"),
                  {.row = entry->first});
    }
  };
  std::visit(check, matrix);
}

}  // namespace

FileFormat sparse_format_of(const fs::path& path) {
  const std::string last = extension_of(path);
  if (last == ".npz") return FileFormat::npz;
  const bool is_compressed = last == ".gz" || last == ".bz2" || last == ".xz" || last == ".zst";
  const std::string extension = is_compressed ? extension_of(path.stem()) : last;
  if (extension == ".rb") return FileFormat::rutherford_boeing;
  if (extension == ".hb") return FileFormat::harwell_boeing;
  refuse_other_formats(path, ".npz, or else .mtx, .rb or .hb");
  return FileFormat::market;
}

FileFormat dense_format_of(const fs::path& path) {
  if (extension_of(path) == ".npy") return FileFormat::npy;
  refuse_other_formats(path, ".npy, or else .mtx");
  return FileFormat::market;
}

void write_matrix_file(const fs::path& path, const MatrixFile& file, const Progress& progress) {
  if (file.rounded) {
    throw Error(ErrorCode::too_large, "the matrix has an integer beyond 2^53, which cannot be written exactly",
                {.file = path.string()});
  }
  std::visit([&](const auto& a) { write_view(path, a.view(), {file.symmetry, file.pattern}, progress); }, file.matrix);
}

}  // namespace sparsewise::io

namespace sparsewise {

template <Scalar T, Index I>
void write(const std::filesystem::path& path, const CsrView<T, I>& a, io::Symmetry symmetry) {
  check_entries(checked_shape(a), default_threads());
  if (symmetry != io::Symmetry::general) {
    io::require_symmetry(io::canonical(a, io::Symmetry::general, Transpose::no), symmetry);
  }
  io::write_view(path, a, {.symmetry = symmetry}, {});
}

SW_INSTANTIATE_CSR_FUNCTION(SW_VALUE_TYPES, write);

}  // namespace sparsewise
