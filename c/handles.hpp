// What the functions of the C interface share.
#pragma once

#include <sparsewise/sparsewise.h>

#include <memory>
#include <sparsewise/sparsewise.hpp>
#include <variant>
#include <vector>

namespace sparsewise::c {

/// One of these templates, for one of the value types.
template <template <Scalar> class... Kinds>
using AnyOf =
    std::variant<Kinds<double>..., Kinds<float>..., Kinds<std::complex<double>>..., Kinds<std::complex<float>>...>;

template <Scalar T>
using NarrowCsr = Csr<T, std::int32_t>;
template <Scalar T>
using WideCsr = Csr<T, std::int64_t>;

}  // namespace sparsewise::c

// NOLINTBEGIN(readability-identifier-naming): the C header names these.
struct sparsewise_matrix {
  sparsewise::c::AnyOf<sparsewise::c::NarrowCsr, sparsewise::c::WideCsr> csr;
  int base = 0;  ///< The caller's first index. Those in `csr` start at 0.
};

struct sparsewise_options {
  sparsewise::Options planning;
  sparsewise::SolveOptions krylov;
  sparsewise::SolverOptions solver;
  std::vector<double> coordinates;  ///< `solver` refers to these two.
  std::vector<double> near_null_space;
};
// NOLINTEND(readability-identifier-naming)

namespace sparsewise::c {

/// Keeps the message for `sparsewise_last_error`.
sparsewise_status fail(sparsewise_status status, std::string_view message) noexcept;

/// The status of the exception in flight. Its row is counted from `base`.
sparsewise_status current_failure(int base) noexcept;

/// Runs `work`, and lets no exception out.
template <class Work>
sparsewise_status guarded(int base, const Work& work) noexcept {
  try {
    work();
    return SPARSEWISE_OK;
  } catch (...) {
    return current_failure(base);
  }
}

inline int base_of(const sparsewise_matrix* matrix) { return matrix == nullptr ? 0 : matrix->base; }

[[noreturn]] void refuse_null(std::string_view name);

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) refuse_null(name);
  return *pointer;
}

/// The caller's array, which may be null if it is empty.
template <class T, class Void>
std::span<T> span_of(Void* pointer, std::int64_t length, std::string_view name) {
  if (pointer == nullptr && length > 0) refuse_null(name);
  return {static_cast<T*>(pointer), static_cast<std::size_t>(length)};
}

/// Hands the caller a new handle with what `make` returns, or null.
template <class Handle, class Make>
sparsewise_status create(Handle** handle, int base, const Make& make) noexcept {
  return guarded(base, [&] {
    required(handle, "the place for the new handle") = nullptr;
    *handle = new Handle(make());  // NOLINT(bugprone-unhandled-exception-at-new): `guarded` catches it.
  });
}

/// The matrix for a plan or solver whose values are T.
template <Scalar T>
ViewOf<T> view_in(const sparsewise_matrix* a, std::string_view user) {
  if (const auto* narrow = std::get_if<NarrowCsr<T>>(&required(a, "a").csr)) return narrow->view();
  if (const auto* wide = std::get_if<WideCsr<T>>(&a->csr)) return wide->view();
  throw Error(ErrorCode::invalid_argument,
              "the matrix and the " + std::string(user) + " differ in their types of value");
}

void check_flags(int flags, int known);

const sparsewise_options& or_defaults(const sparsewise_options* options);

}  // namespace sparsewise::c
