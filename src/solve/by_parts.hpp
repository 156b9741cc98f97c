// A real preconditioner for a complex matrix. It is made for Re A ± Im A, and applied to the real and the imaginary
// part of a vector in turn. Where both parts of A are semidefinite, as in K + iωM, that sum is as good as A itself
// within a factor of √2 (Day and Heroux, 2001). A matrix with a real diagonal, such as a Hermitian one, gives Re A.
#pragma once

#include "solve/preconditioner.hpp"

namespace sparsewise::solvers {

template <ComplexScalar T>
std::unique_ptr<PreconditionerPlan<T>> by_parts(PreconditionerKind::Maker<RealOf<T>> make, const Matrix<T>& a,
                                                const Setup& setup);

/// For a `Plan` that takes only real values.
template <template <class> class Plan>
PreconditionerKind preconditioner_kind_by_parts(std::string_view name) {
  const auto maker = []<class T>(T /*type*/) -> PreconditionerKind::Maker<T> {
    using Real = RealOf<T>;
    if constexpr (ComplexScalar<T>) {
      return [](const Matrix<T>& a, const Setup& setup) { return by_parts(make_plan<Plan<Real>, Real>, a, setup); };
    } else {
      return make_plan<Plan<T>, T>;
    }
  };
  return {name, {ValueTypes{}, maker}};
}

}  // namespace sparsewise::solvers
