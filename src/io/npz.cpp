#include "io/npz.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "io/assemble.hpp"
#include "io/npy.hpp"
#include "io/words.hpp"

namespace sparsewise::io {
namespace {

constexpr std::array known_arrays{"format", "shape", "data", "indices", "indptr", "row", "col", "coords", "offsets"};

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorCode::invalid_file, cause); }

void require_length(std::string_view name, std::int64_t length, std::int64_t expected) {
  if (length != expected) refuse(concat("the array \"", name, "\" has ", length, " elements but needs ", expected));
}

void require_index(std::int64_t index, std::int64_t count, std::string_view axis) {
  if (index < 0 || index >= count)
    refuse(concat(axis, " index ", index, " is out of range for ", count, " ", axis, "s"));
}

using Arrays = std::map<std::string, NpyArray>;

template <Scalar T>
class SavedMatrix {
 public:
  explicit SavedMatrix(Arrays arrays) : arrays_(std::move(arrays)) {}

  MatrixFile read() {
    const std::string format = take("format").text();
    const Array<std::int64_t> shape = take("shape").integers();
    if (shape.size() != 2) refuse(concat("expected a matrix, but the shape has ", shape.size(), " dimensions"));
    rows_ = shape[0];
    cols_ = shape[1];
    check_sizes(rows_, cols_, Symmetry::general);
    const auto data = arrays_.find("data");
    const bool integer = data != arrays_.end() && data->second.holds_integers();
    const bool large = integer && data->second.is_beyond_doubles();
    add_entries(format);
    MatrixFile file = assemble(rows_, cols_, entries_, Symmetry::general);
    file.rounded = integer && (file.rounded || large);
    return file;
  }

 private:
  NpyArray take(const std::string& name) {
    auto found = arrays_.extract(name);
    if (!found) refuse(concat("not a SciPy sparse archive: no \"", name, "\" array"));
    return std::move(found.mapped());
  }

  void add(std::int64_t row, std::int64_t col, T value) {
    require_index(row, rows_, "row");
    require_index(col, cols_, "column");
    entries_.push_back({static_cast<std::int32_t>(row), static_cast<std::int32_t>(col), value});
  }

  void add_entries(const std::string& format) {
    const NpyArray data = take("data");
    const Array<T> values = data.numbers<T>();
    entries_.reserve(values.size());
    if (format == "csr") {
      for_each_stored(rows_, values.size(), [&](auto row, auto col, auto k) { add(row, col, values[k]); });
    } else if (format == "csc") {
      for_each_stored(cols_, values.size(), [&](auto col, auto row, auto k) { add(row, col, values[k]); });
    } else if (format == "coo") {
      add_coordinates(values);
    } else if (format == "bsr") {
      add_blocks(data.shape(), values);
    } else if (format == "dia") {
      add_diagonals(data.shape(), values);
    } else {
      refuse(concat("the format is ", shown(format), " in place of csr, csc, coo, bsr or dia"));
    }
  }

  // Calls `visit(line, index, place)` for the entries of a compressed format. SciPy allows spare room after them.
  template <class Visit>
  void for_each_stored(std::int64_t lines, std::int64_t stored, const Visit& visit) {
    const Array<std::int64_t> starts = take("indptr").integers();
    const Array<std::int64_t> indices = take("indices").integers();
    require_length("indptr", std::ssize(starts), lines + 1);
    require_length("indices", std::ssize(indices), stored);
    if (starts[0] != 0 || starts[lines] > stored || !std::ranges::is_sorted(starts)) {
      refuse(concat("the array \"indptr\" must rise from 0 to at most ", stored));
    }
    for (std::int64_t line = 0; line < lines; ++line) {
      for (std::int64_t place = starts[line]; place < starts[line + 1]; ++place) visit(line, indices[place], place);
    }
  }

  void add_coordinates(const Array<T>& values) {
    const std::int64_t count = std::ssize(values);
    if (arrays_.contains("coords")) {
      const Array<std::int64_t> both = take("coords").integers();
      require_length("coords", std::ssize(both), 2 * count);
      for (std::int64_t k = 0; k < count; ++k) add(both[k], both[count + k], values[k]);
      return;
    }
    const Array<std::int64_t> rows = take("row").integers();
    const Array<std::int64_t> cols = take("col").integers();
    require_length("row", std::ssize(rows), count);
    require_length("col", std::ssize(cols), count);
    for (std::int64_t k = 0; k < count; ++k) add(rows[k], cols[k], values[k]);
  }

  void add_blocks(const std::vector<std::int64_t>& shape, const Array<T>& values) {
    if (shape.size() != 3 || shape[1] == 0 || shape[2] == 0 || rows_ % shape[1] != 0 || cols_ % shape[2] != 0) {
      refuse("the array \"data\" must hold blocks whose size divides the matrix's");
    }
    const std::int64_t height = shape[1];
    const std::int64_t width = shape[2];
    for_each_stored(rows_ / height, shape[0], [&](std::int64_t block_row, std::int64_t block_col, std::int64_t block) {
      require_index(block_col, cols_ / width, "block column");
      for (std::int64_t k = 0; k < height * width; ++k) {
        add(block_row * height + k / width, block_col * width + k % width, values[block * height * width + k]);
      }
    });
  }

  // Zeros are this format's padding, so they are dropped, as SciPy drops them.
  void add_diagonals(const std::vector<std::int64_t>& shape, const Array<T>& values) {
    if (shape.size() != 2) refuse("the array \"data\" must have a row for each diagonal");
    const Array<std::int64_t> offsets = take("offsets").integers();
    require_length("offsets", std::ssize(offsets), shape[0]);
    for (std::int64_t diagonal = 0; diagonal < shape[0]; ++diagonal) {
      const std::int64_t offset = std::clamp(offsets[diagonal], -rows_, cols_);
      const std::int64_t end = std::min({shape[1], cols_, rows_ + offset});
      for (std::int64_t col = std::max<std::int64_t>(0, offset); col < end; ++col) {
        if (const T value = values[diagonal * shape[1] + col]; value != T{0}) add(col - offset, col, value);
      }
    }
  }

  Arrays arrays_;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
  Array<Entry<T>> entries_;
};

}  // namespace

MatrixFile read_npz(Source& source) {
  Arrays arrays;
  do {
    const std::string name = source.array_name();
    if (std::ranges::count(known_arrays, name) > 0) arrays.insert_or_assign(name, NpyArray(source, name));
  } while (source.next_array());
  if (arrays.contains("data") && arrays.at("data").is_complex()) return SavedMatrix<Complex>(std::move(arrays)).read();
  return SavedMatrix<double>(std::move(arrays)).read();
}

}  // namespace sparsewise::io
