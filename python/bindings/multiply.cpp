// Products with no plan. A small one takes SciPy two microseconds, so the way from Python to the loops is kept short.
#include <nanobind/stl/complex.h>

#include <array>
#include <complex>

#include "bindings.hpp"
#include "ops/multiply/dense.hpp"

namespace sparsewise::python {
namespace {

using unplanned::Form;
using unplanned::LiveMatrix;

// Getting the GIL back may take 5 ms if another thread wants it, so it is kept for products of up to about 50 µs.
constexpr double least_work_without_gil = 1e5;

// The first four are numbered by two bits, so that `|` promotes them as NumPy does.
enum Type { float32, float64, complex64, complex128, int32, int64, other };

// Never freed, since Python may be gone by then.
struct Numpy {
  nb::handle empty;
  std::array<nb::handle, 4> dtypes;
} numpy;

/// An array's memory, of any type and with any strides.
class Buffer {
 public:
  explicit Buffer(nb::handle object) {
    if (PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_RECORDS_RO) == 0) {
      type_ = read_type();
    } else {
      PyErr_Clear();
    }
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&buffer_); }

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] int dimensions() const { return buffer_.ndim; }
  [[nodiscard]] std::int64_t length(int axis = 0) const { return axis < buffer_.ndim ? buffer_.shape[axis] : 1; }
  /// In elements.
  [[nodiscard]] std::int64_t step(int axis) const {
    return length(axis) > 1 ? buffer_.strides[axis] / buffer_.itemsize : 1;
  }

  [[nodiscard]] bool is_aligned() const {
    const std::uintptr_t alignment = buffer_.itemsize / (type_ == complex64 || type_ == complex128 ? 2 : 1);
    std::uintptr_t strides = 0;
    for (int axis = 0; axis < buffer_.ndim; ++axis) strides |= length(axis) > 1 ? buffer_.strides[axis] : 0;
    return (reinterpret_cast<std::uintptr_t>(buffer_.buf) & (alignment - 1)) == 0 &&
           (strides & (buffer_.itemsize - 1)) == 0;
  }

  [[nodiscard]] bool is_plain_vector() const {
    return type_ != other && buffer_.ndim == 1 && is_aligned() && step(0) == 1;
  }

  template <class T>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(buffer_.buf);
  }

 private:
  [[nodiscard]] Type read_type() const {
    std::string_view format = buffer_.format;
    if (format.find_first_of(std::endian::native == std::endian::little ? "@=<" : "@=>") == 0) format.remove_prefix(1);
    if (format == "d") return float64;
    if (format == "f") return float32;
    if (format == "i" || format == "l" || format == "q") return buffer_.itemsize == 4 ? int32 : int64;
    return format == "Zd" ? complex128 : format == "Zf" ? complex64 : other;
  }

  Py_buffer buffer_{};
  Type type_ = other;
};

unplanned::AnyValues values_of(const Buffer& data) {
  switch (data.type()) {
    case float32:
      return data.data<const float>();
    case float64:
      return data.data<const double>();
    case complex64:
      return data.data<const std::complex<float>>();
    case complex128:
      return data.data<const std::complex<double>>();
    case int32:
      return data.data<const std::int32_t>();
    default:
      return data.data<const std::int64_t>();
  }
}

// SciPy lets the arrays of a compressed matrix have room to spare.
template <Index I>
bool take_indices(const Buffer& rows, const Buffer& cols, LiveMatrix& a) {
  const I* row_indices = rows.data<const I>();
  a.indices = unplanned::Indices<I>{row_indices, cols.data<const I>()};
  if (a.form == Form::coordinates) {
    a.nnz = rows.length();
    return cols.length() == a.nnz;
  }
  if (rows.length() != a.rows + 1 || row_indices[0] != 0) return false;
  a.nnz = row_indices[a.rows];
  return a.nnz >= 0 && a.nnz <= cols.length();
}

bool take_arrays(const Buffer& rows, const Buffer& cols, const Buffer& data, LiveMatrix& a) {
  if (std::min(a.rows, a.cols) < 0 || std::max(a.rows, a.cols) > max_dimension) return false;
  if (!rows.is_plain_vector() || !cols.is_plain_vector() || !data.is_plain_vector()) return false;
  if (rows.type() != cols.type() || rows.type() < int32) return false;
  a.values = values_of(data);
  const bool taken =
      rows.type() == int32 ? take_indices<std::int32_t>(rows, cols, a) : take_indices<std::int64_t>(rows, cols, a);
  return taken && a.nnz <= data.length();
}

struct Settings {
  bool transposed = false;
  int threads = 0;
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
};

template <Scalar T>
T narrowed(std::complex<double> number) {
  if constexpr (ComplexScalar<T>) {
    return static_cast<T>(number);
  } else {
    return static_cast<T>(number.real());
  }
}

template <Scalar T>
void compute_in(const LiveMatrix& a, const Buffer& x, const Buffer& y, const Settings& settings) {
  const unplanned::Product<T> product{a,
                                      settings.transposed ? Transpose::yes : Transpose::no,
                                      {x.data<const T>(), x.step(0), x.step(1)},
                                      {y.data<T>(), y.step(0), y.step(1)},
                                      x.length(1),
                                      narrowed<T>(settings.alpha),
                                      narrowed<T>(settings.beta),
                                      settings.threads};
  if (unplanned::work_of(a, product.width * sizeof(T)) < least_work_without_gil) return unplanned::compute(product);
  without_gil([&] { unplanned::compute(product); });
}

// By the type of both blocks.
constexpr std::array compute{compute_in<float>, compute_in<double>, compute_in<std::complex<float>>,
                             compute_in<std::complex<double>>};

int promoted(Type values, Type operand) {
  return (values >= int32 ? float64 : values) | (operand >= int32 ? float64 : operand);
}

// X has the type of the result.
nb::object product_of(const LiveMatrix& a, bool transposed, const Buffer& x, int threads) {
  const std::int64_t rows = transposed ? a.cols : a.rows;
  const nb::handle dtype = numpy.dtypes[x.type()];
  nb::object result =
      x.dimensions() == 1 ? numpy.empty(rows, dtype) : numpy.empty(nb::make_tuple(rows, x.length(1)), dtype);
  compute[x.type()](a, x, Buffer(result), {transposed, threads});
  return result;
}

// None, with nothing done, for arrays that cannot be used as they stand, and for a result of integers.
template <Form Stored>
nb::object try_multiply(nb::handle row_indices, nb::handle col_indices, nb::handle values, std::int64_t rows,
                        std::int64_t cols, bool transposed, nb::handle operand, int threads) {
  const Buffer row_buffer(row_indices);
  const Buffer col_buffer(col_indices);
  const Buffer data(values);
  const Buffer x(operand);
  LiveMatrix a{rows, cols, 0, {}, {}, Stored};
  if (!take_arrays(row_buffer, col_buffer, data, a) || (Stored == Form::coordinates && !transposed)) return nb::none();
  if (x.type() == other || (x.type() >= int32 && data.type() >= int32)) return nb::none();
  if (x.dimensions() < 1 || x.dimensions() > 2 || x.length() != (transposed ? rows : cols)) return nb::none();
  const int type = promoted(data.type(), x.type());
  if (x.type() == type && x.is_aligned()) return product_of(a, transposed, x, threads);
  const nb::object converted = nb::module_::import_("numpy").attr("array")(operand, numpy.dtypes[type]);
  return product_of(a, transposed, Buffer(converted), threads);
}

// For a plan whose own type is narrower than the blocks'. Python has seen to it that Y is writable, and apart from X.
void multiply_into(nb::handle csr, bool transposed, nb::handle operand, nb::handle result, std::complex<double> alpha,
                   std::complex<double> beta, int threads) {
  const Buffer row_ptr(csr.attr("row_ptr"));
  const Buffer col_idx(csr.attr("col_idx"));
  const Buffer data(csr.attr("values"));
  const Buffer x(operand);
  const Buffer y(result);
  LiveMatrix a{nb::cast<std::int64_t>(csr.attr("rows")), nb::cast<std::int64_t>(csr.attr("cols")), 0, {}, {}};
  if (!take_arrays(row_ptr, col_idx, data, a) || data.type() >= int32 || x.type() != promoted(data.type(), x.type()) ||
      y.type() != x.type() || !x.is_aligned() || !y.is_aligned() || y.length(1) != x.length(1)) {
    throw Error(ErrorCode::invalid_argument, "expected aligned blocks of one type and width");
  }
  check_length("x", x.length(), transposed ? a.rows : a.cols, "one for each column");
  check_length("y", y.length(), transposed ? a.cols : a.rows, "one for each row");
  compute[x.type()](a, x, y, {transposed, threads, alpha, beta});
}

}  // namespace

void bind_multiply(nb::module_& module) {
  const nb::module_ np = nb::module_::import_("numpy");
  const auto dtype = [&](const char* name) { return np.attr("dtype")(name).release(); };
  numpy = {nb::object(np.attr("empty")).release(),
           {dtype("float32"), dtype("float64"), dtype("complex64"), dtype("complex128")}};
  module.def("try_multiply", try_multiply<Form::compressed>)
      .def("try_multiply_coordinates", try_multiply<Form::coordinates>)
      .def("multiply_into", multiply_into);
}

}  // namespace sparsewise::python
