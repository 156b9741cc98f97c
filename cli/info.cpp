#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <cmath>

#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "files.hpp"
#include "io/symmetry.hpp"
#include "networks.hpp"
#include "plan/predictors/palette.hpp"

namespace sparsewise::cli {
namespace {

// Exact counts, where the planner's features are content with samples.
struct Census {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t nonzeros = 0;
  std::int64_t bytes = 0;
  std::int64_t shortest_row = 0;
  std::int64_t longest_row = 0;
  std::int64_t empty_rows = 0;
  std::int64_t lower_bandwidth = 0;
  std::int64_t upper_bandwidth = 0;
  std::int64_t nonzero_diagonal = 0;
  std::int64_t explicit_zeros = 0;
  std::int64_t not_finite = 0;
  bool symmetric_pattern = false;
  bool symmetric_values = false;
  bool hermitian = false;
};

template <Scalar T, Index I>
void check_symmetry(const Csr<T, I>& a, Census& census) {
  census.symmetric_pattern = census.symmetric_values = census.hermitian = a.rows == a.cols;
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (I at = a.row_ptr[row]; at < a.row_ptr[row + 1] && census.symmetric_pattern; ++at) {
      const T* mirror = io::find_mirror(a, row, a.col_idx[at]);
      census.symmetric_pattern = mirror != nullptr;
      if (mirror == nullptr || *mirror != a.values[at]) census.symmetric_values = false;
      if (mirror == nullptr || *mirror != conjugate(a.values[at])) census.hermitian = false;
    }
  }
}

std::string_view symmetry_of(const Census& census, bool complex) {
  if (census.symmetric_values && census.hermitian) return complex ? "yes, and Hermitian" : "yes";
  if (census.symmetric_values) return "complex symmetric, not Hermitian";
  if (census.hermitian) return "Hermitian";
  return census.symmetric_pattern ? "in pattern only" : "no";
}

template <Scalar T, Index I>
Census census_of(const Csr<T, I>& a) {
  Census census{.rows = a.rows, .cols = a.cols, .nonzeros = std::ssize(a.values), .shortest_row = std::ssize(a.values)};
  census.bytes = (a.rows + 1 + census.nonzeros) * sizeof(I) + census.nonzeros * sizeof(T);
  for (std::int64_t row = 0; row < a.rows; ++row) {
    const std::int64_t length = a.row_ptr[row + 1] - a.row_ptr[row];
    census.shortest_row = std::min(census.shortest_row, length);
    census.longest_row = std::max(census.longest_row, length);
    if (length == 0) ++census.empty_rows;
    for (I at = a.row_ptr[row]; at < a.row_ptr[row + 1]; ++at) {
      census.lower_bandwidth = std::max(census.lower_bandwidth, row - a.col_idx[at]);
      census.upper_bandwidth = std::max(census.upper_bandwidth, a.col_idx[at] - row);
      if (a.col_idx[at] == row && a.values[at] != T{0}) ++census.nonzero_diagonal;
      if (a.values[at] == T{0}) ++census.explicit_zeros;
      if (!is_finite(a.values[at])) ++census.not_finite;
    }
  }
  check_symmetry(a, census);
  return census;
}

void write_png(const std::string& path, const std::vector<std::uint8_t>& colours, int side) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = image.height = side;
  image.format = PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, 0);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, colours.data(), 0, nullptr) == 0) {
    throw Error(ErrorCode::io, image.message, {path});
  }
  write_atomically(path, bytes.substr(0, size));
}

class Info : public Command {
 public:
  Usage usage() override {
    return {.name = "info",
            .summary = "Describe a matrix: its size, row lengths, bandwidth and symmetry",
            .example = "sparsewise info bcsstk17.mtx.gz",
            .arguments = {file_argument(file_),
                          {.names = "--image",
                           .target = &image_,
                           .help = "Also write its picture to this PNG file",
                           .role = Role::output},
                          colours_argument(colours_),
                          {.names = "--image-size", .target = &side_, .help = "Pixels a side", .least = 1}}};
  }

  Output run() override {
    const learn::Palette palette(colours_);
    if (side_ > Picture::most_side) throw UsageError(concat("--image-size is at most ", Picture::most_side));
    const io::MatrixFile file = load(file_);
    if (!image_.empty()) write_png(image_, palette.paint(picture_of(file, side_)), side_);
    const Census census = std::visit([](const auto& a) { return census_of(a); }, file.matrix);
    const bool complex = is_complex(file.matrix);
    const double mean_row = static_cast<double>(census.nonzeros) / std::max(static_cast<double>(census.rows), 1.0);
    const std::int64_t zero_diagonal = std::min(census.rows, census.cols) - census.nonzero_diagonal;
    Output output{{{"file", file_},
                   {"rows", census.rows},
                   {"cols", census.cols},
                   {"nonzeros", census.nonzeros},
                   {"csr_bytes", census.bytes},
                   {"pattern", file.pattern},
                   {"complex", complex},
                   {"declared_symmetry", io::name_of(file.symmetry)},
                   {"symmetric_pattern", census.symmetric_pattern},
                   {"symmetric_values", census.symmetric_values},
                   {"hermitian", census.hermitian},
                   {"shortest_row", census.shortest_row},
                   {"mean_row", mean_row},
                   {"longest_row", census.longest_row},
                   {"empty_rows", census.empty_rows},
                   {"lower_bandwidth", census.lower_bandwidth},
                   {"upper_bandwidth", census.upper_bandwidth},
                   {"zero_diagonal", zero_diagonal},
                   {"explicit_zeros", census.explicit_zeros},
                   {"not_finite", census.not_finite}},
                  file_ + "\n"};
    const auto line = [&](std::string_view label, const auto&... parts) {
      output.text += fmt::format("  {:<13}{}\n", label, concat(parts...));
    };
    line("size", census.rows, " x ", census.cols);
    line("nonzeros", census.nonzeros, " (", bytes_text(static_cast<double>(census.bytes)), " as CSR)");
    line("row lengths", census.shortest_row, " to ", census.longest_row, ", mean ", fixed(mean_row, 1), "; ",
         census.empty_rows, " empty");
    line("bandwidth", census.lower_bandwidth, " below the diagonal, ", census.upper_bandwidth, " above");
    line("symmetric", symmetry_of(census, complex), " (declared ", io::name_of(file.symmetry), ")");
    line("diagonal", zero_diagonal, " zero or missing");
    line("values", file.pattern ? "none in the file, so each entry counts as 1"
                                : concat(complex ? "complex; " : "", census.explicit_zeros, " explicit zeros, ",
                                         census.not_finite, " Inf or NaN"));
    return output;
  }

 private:
  std::string file_;
  std::string image_;
  std::string colours_ = neural::Settings().colours;
  int side_ = 256;
};

}  // namespace

std::unique_ptr<Command> info_command() { return std::make_unique<Info>(); }

}  // namespace sparsewise::cli
