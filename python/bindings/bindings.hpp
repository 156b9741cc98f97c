// What the bindings of all operations share. The Python modules convert arguments; here they are only viewed.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <sparsewise/block.hpp>
#include <sparsewise/csr.hpp>
#include <sparsewise/error.hpp>
#include <sparsewise/report.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "shared.hpp"

namespace sparsewise::python {

namespace nb = nanobind;

/// Another library's array in device memory, which this keeps alive. Only CUDA plans are given one.
struct DeviceArray {
  nb::ndarray<nb::ro> array;
};

/// A Python object's memory, if that is one contiguous, aligned run of T, and writable unless T is const.
/// It never copies, and costs a fraction of `nb::ndarray`'s checks, which would show in a small product.
template <class T>
class Vector {
 public:
  explicit Vector(nb::handle object) {
    constexpr int flags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (std::is_const_v<T> ? 0 : PyBUF_WRITABLE);
    if (PyObject_GetBuffer(object.ptr(), &buffer_, flags) == 0) return;
    PyErr_Clear();
    if (!nb::isinstance<DeviceArray>(object)) return;
    const auto& array = nb::cast<const DeviceArray&>(object).array;
    const bool contiguous = array.ndim() == 1 && (array.shape(0) < 2 || array.stride(0) == 1);
    if (!contiguous || array.dtype() != nb::dtype<std::remove_const_t<T>>()) return;
    on_device_.emplace(static_cast<T*>(const_cast<void*>(array.data())), array.shape(0));
  }
  Vector(const Vector&) = delete;
  Vector& operator=(const Vector&) = delete;
  ~Vector() { PyBuffer_Release(&buffer_); }

  explicit operator bool() const {
    if (on_device_) return true;
    constexpr std::string_view formats = Scalar<std::remove_const_t<T>> ? "fd" : "ilq";
    if (buffer_.obj == nullptr || buffer_.ndim != 1 || buffer_.itemsize != sizeof(T)) return false;
    std::string_view format = buffer_.format;
    if (format.find_first_of(std::endian::native == std::endian::little ? "@=<" : "@=>") == 0) format.remove_prefix(1);
    if constexpr (ComplexScalar<std::remove_const_t<T>>) {
      if (!format.starts_with('Z')) return false;
      format.remove_prefix(1);
    }
    return format.size() == 1 && formats.find(format) != std::string_view::npos &&
           (buffer_.len == 0 || reinterpret_cast<std::uintptr_t>(buffer_.buf) % alignof(T) == 0);
  }

  [[nodiscard]] std::span<T> span() const {
    if (!*this) throw Error(ErrorCode::invalid_argument, "expected a contiguous vector of the matrix's own type");
    return on_device_.value_or(std::span(static_cast<T*>(buffer_.buf), buffer_.len / sizeof(T)));
  }

 private:
  Py_buffer buffer_{};
  std::optional<std::span<T>> on_device_;
};

/// Calls `use` with the `CsrView` of a `sparsewise._arrays.Csr` whose values are T.
template <Scalar T, class Use>
auto with_view(nb::handle csr, const Use& use) {
  const auto call = [&]<Index I>(I /*index*/) {
    const Vector<const I> row_ptr(csr.attr("row_ptr"));
    const Vector<const I> col_idx(csr.attr("col_idx"));
    const Vector<const T> values(csr.attr("values"));
    return use(CsrView<T, I>{nb::cast<std::int64_t>(csr.attr("rows")), nb::cast<std::int64_t>(csr.attr("cols")),
                             row_ptr.span(), col_idx.span(), values.span()});
  };
  return Vector<const std::int32_t>(csr.attr("row_ptr")) ? call(std::int32_t{}) : call(std::int64_t{});
}

/// Calls `use(T{}, name)` for each value type, with the name that ends its classes' names.
template <class Use>
void for_each_value_type(const Use& use) {
  use(float{}, std::string("Float32"));
  use(double{}, std::string("Float64"));
  use(std::complex<float>{}, std::string("Complex64"));
  use(std::complex<double>{}, std::string("Complex128"));
}

/// Calls `use(in, out)` with spans of T, or for a real T with spans of its complex type. False, with nothing done, if
/// the vectors are neither as they stand.
template <Scalar T, class Use>
bool with_vectors(nb::handle x, nb::handle y, const Use& use) {
  if (const Vector<const T> in(x); in) {
    const Vector<T> out(y);
    return out && use(in.span(), out.span());
  }
  if constexpr (RealScalar<T>) return with_vectors<std::complex<T>>(x, y, use);
  return false;
}

/// Empty unless it is one of Python's own numbers, and T holds it. Others may drop an imaginary part as they convert.
template <Scalar T>
std::optional<T> plain_number(nb::handle number) {
  if (PyFloat_Check(number.ptr())) return static_cast<RealOf<T>>(PyFloat_AS_DOUBLE(number.ptr()));
  if (std::int64_t whole = 0; PyLong_CheckExact(number.ptr()) && nb::try_cast(number, whole))
    return static_cast<RealOf<T>>(whole);
  if constexpr (ComplexScalar<T>) {
    if (PyComplex_Check(number.ptr())) return static_cast<T>(nb::cast<std::complex<double>>(number));
  }
  return std::nullopt;
}

/// `with_view` for a `Csr` of any value type.
template <class Use>
auto with_any_view(nb::handle csr, const Use& use) {
  const nb::object values = csr.attr("values");
  if (Vector<const float>(values)) return with_view<float>(csr, use);
  if (Vector<const std::complex<float>>(values)) return with_view<std::complex<float>>(csr, use);
  if (Vector<const std::complex<double>>(values)) return with_view<std::complex<double>>(csr, use);
  return with_view<double>(csr, use);
}

/// Hands an array over to NumPy without a copy.
template <class T>
nb::object to_numpy(Array<T> array) {
  auto* owned = new Array<T>(std::move(array));
  const nb::capsule owner(owned, [](void* held) noexcept { delete static_cast<Array<T>*>(held); });
  owned->reserve(1);  // NumPy takes a null pointer for a request to allocate.
  return nb::cast(nb::ndarray<nb::numpy, T, nb::ndim<1>>(owned->data(), {owned->size()}, owner));
}

/// The fields of a `sparsewise._arrays.Csr`.
template <Scalar T, Index I>
nb::tuple to_python(Csr<T, I> a) {
  return nb::make_tuple(a.rows, a.cols, to_numpy(std::move(a.row_ptr)), to_numpy(std::move(a.col_idx)),
                        to_numpy(std::move(a.values)));
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release release;
  return interruptibly(work);
}

/// For a caller that has converted its arguments.
inline void require_taken(bool taken) {
  if (!taken) throw Error(ErrorCode::invalid_argument, "expected contiguous arrays and numbers of the result's type");
}

inline Order order_of(bool by_columns) { return by_columns ? Order::column_major : Order::row_major; }

template <Scalar T, class Plan, class... Arguments>
void construct_shared(Shared<Plan>* place, nb::handle csr, const Arguments&... arguments) {
  with_view<T>(csr,
               [&](const auto& a) { new (place) Shared<Plan>(without_gil([&] { return Plan(a, arguments...); })); });
}

template <Scalar T, class Plan>
void update_shared(Shared<Plan>& shared, nb::handle values) {
  const Vector<const T> fresh(values);
  shared.change([&](Plan& plan) { plan.update_values(fresh.span()); });
}

template <Scalar T, class Plan>
void update_matrix(Shared<Plan>& shared, nb::handle csr) {
  with_view<T>(csr, [&](const auto& a) { shared.change([&](Plan& plan) { plan.update_values(a); }); });
}

template <class Plan>
Report report_of(const Shared<Plan>& shared) {
  return shared.use([](const Plan& plan) { return plan.report(); });
}

void bind_options(nb::module_& module);
void bind_planner(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_io(nb::module_& module);
void bind_solve(nb::module_& module);
void bind_solver(nb::module_& module);
void bind_spmv(nb::module_& module);
void bind_spmm(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_spgemm(nb::module_& module);
void bind_multiply(nb::module_& module);
void bind_largest(nb::module_& module);
void bind_gpu(nb::module_& module);
void bind_learn(nb::module_& module);
void bind_accelerate(nb::module_& module);

}  // namespace sparsewise::python
