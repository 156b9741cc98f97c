#pragma once

#include "base/arithmetic.hpp"

namespace sparsewise::solvers {

/// The inner product uᴴv, which goes with A = Aᴴ, or uᵀv, which goes with A = Aᵀ. For real values they are the same.
enum class Form { hermitian, symmetric };

/// The entry across the diagonal from `value`.
template <Scalar T>
constexpr T mirrored(T value, Form form) {
  return form == Form::hermitian ? conjugate(value) : value;
}

}  // namespace sparsewise::solvers
