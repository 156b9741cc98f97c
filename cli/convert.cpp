#include "command.hpp"
#include "files.hpp"

namespace sparsewise::cli {
namespace {

class Convert : public Command {
 public:
  Usage usage() override {
    return {.name = "convert",
            .summary = "Rewrite a matrix in the format that OUTPUT names: sorted, with duplicates summed",
            .example = "sparsewise convert bcsstk17.tar.gz bcsstk17.mtx.xz",
            .arguments = {file_argument(file_),
                          output_argument(output_),
                          {"--general", &general_, "Write both triangles of a symmetric or Hermitian matrix"}}};
  }

  Output run() override {
    io::sparse_format_of(output_);
    io::MatrixFile file = load(file_);
    if (general_) file.symmetry = io::Symmetry::general;
    return save(output_, file);
  }

 private:
  std::string file_;
  std::string output_;
  bool general_ = false;
};

}  // namespace

std::unique_ptr<Command> convert_command() { return std::make_unique<Convert>(); }

}  // namespace sparsewise::cli
