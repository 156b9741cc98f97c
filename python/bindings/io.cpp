#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

#include <sparsewise/io.hpp>

#include "bindings.hpp"
#include "io/matrix_file.hpp"

namespace sparsewise::python {
namespace {

// Complex if the file is, or if `complex` says so. False refuses a complex file.
nb::tuple read_file(const std::filesystem::path& path, bool single, std::optional<bool> complex) {
  const auto hand_over = [&]<Scalar Stored, Index I>(Csr<Stored, I> a) {
    const auto as = [&]<Scalar T>(T /*type*/) {
      return to_python(
          without_gil([&] { return io::naming(path.string(), [&] { return convert<T, I>(std::move(a)); }); }));
    };
    if (complex.value_or(ComplexScalar<Stored>)) return single ? as(std::complex<float>{}) : as(io::Complex{});
    return single ? as(float{}) : as(double{});
  };
  return std::visit(hand_over, without_gil([&] { return io::read_matrix_file(path).matrix; }));
}

void write_file(const std::filesystem::path& path, nb::handle csr, int symmetry) {
  with_any_view(csr, [&](const auto& a) { without_gil([&] { write(path, a, static_cast<io::Symmetry>(symmetry)); }); });
}

}  // namespace

void bind_io(nb::module_& module) {
  module.def("read", read_file, nb::arg(), nb::arg(), nb::arg().none()).def("write", write_file);
}

}  // namespace sparsewise::python
