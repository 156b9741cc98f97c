// Changes of value type and index type that refuse what would not fit.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <sparsewise/csr.hpp>
#include <sparsewise/error.hpp>
#include <utility>
#include <variant>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"

namespace sparsewise {

/// A matrix in double precision, of which it is known only at run time whether it is complex, and its index type.
using AnyCsr = std::variant<Csr<double, std::int32_t>, Csr<double, std::int64_t>,
                            Csr<std::complex<double>, std::int32_t>, Csr<std::complex<double>, std::int64_t>>;

inline bool is_complex(const AnyCsr& a) {
  return std::visit([]<Scalar T, Index I>(const Csr<T, I>& /*csr*/) { return ComplexScalar<T>; }, a);
}

template <class To, class From>
Array<To> convert_array(Array<From> from) {
  if constexpr (std::same_as<To, From>) {
    return from;
  } else {
    Array<To> to(from.size());
    parallel_copy(std::span<const From>(from), to.data(), default_threads());
    return to;
  }
}

template <Scalar T, Index I>
void require_single_range(const Csr<T, I>& a) {
  for (std::int64_t at = 0; at < std::ssize(a.values); ++at) {
    for (const double part : {std::real(a.values[at]), std::imag(a.values[at])}) {
      if (!std::isinf(static_cast<float>(part)) || std::isinf(part)) continue;
      const auto row = std::ranges::upper_bound(a.row_ptr, at) - a.row_ptr.begin() - 1;
      throw Error(ErrorCode::too_large, concat(part, " is too large for single precision"), {.row = row});
    }
  }
}

/// Real values may become complex. Complex ones never become real, whatever their imaginary parts are.
template <Scalar T, Index I, Scalar From, Index J>
Csr<T, I> convert(Csr<From, J> a) {  // NOLINT(performance-unnecessary-value-param): moved from, unless refused.
  if constexpr (RealScalar<T> && ComplexScalar<From>) {
    throw Error(ErrorCode::unsupported,
                "complex values are not supported by a real type, which would drop their imaginary parts");
  } else {
    if (std::cmp_greater(a.values.size(), std::numeric_limits<I>::max())) {
      throw Error(ErrorCode::too_large, concat(a.values.size(), " nonzeros need 64-bit indices"));
    }
    if constexpr (sizeof(RealOf<T>) < sizeof(RealOf<From>)) require_single_range(a);
    return {a.rows, a.cols, convert_array<I>(std::move(a.row_ptr)), convert_array<I>(std::move(a.col_idx)),
            convert_array<T>(std::move(a.values))};
  }
}

template <Scalar T, Index I>
Csr<T, I> convert(AnyCsr a) {
  return std::visit([](auto& csr) { return convert<T, I>(std::move(csr)); }, a);
}

/// The matrix with 32-bit indices if they suffice.
template <Scalar T>
AnyCsr narrowest(Csr<T, std::int64_t> a) {
  if (std::in_range<std::int32_t>(a.values.size())) return convert<T, std::int32_t>(std::move(a));
  return a;
}

}  // namespace sparsewise
