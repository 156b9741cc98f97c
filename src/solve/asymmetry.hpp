// Why a method for symmetric matrices may have failed. Each gives a remark for the message, or nothing.
#pragma once

#include <sparsewise/operator.hpp>
#include <string>

#include "matrix/matrix.hpp"
#include "solve/form.hpp"

namespace sparsewise::solvers {

/// Names the first row with an entry that differs from its mirror image by more than rounding explains.
template <Scalar T>
std::string remark_on_asymmetry(const Matrix<T>& a, Form form);

/// Compares uᵀA v with vᵀA u, or its conjugate, for two random real vectors.
template <Scalar T>
std::string remark_on_asymmetry(const Operator<T>& a, Form form, std::string_view name);

}  // namespace sparsewise::solvers
