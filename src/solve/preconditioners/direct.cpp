// A complete factorisation in double precision.
#include "solve/direct/direct.hpp"

namespace sparsewise::solvers {
namespace {

template <Scalar T>
std::unique_ptr<PreconditionerPlan<T>> make_direct(const Matrix<T>& a, const Setup& setup) {
  return direct::factorise(a, setup, {.way = direct::Way::full});
}

}  // namespace

PreconditionerKind direct_preconditioner() {
  return {"direct", {ValueTypes{}, []<class T>(T /*type*/) { return make_direct<T>; }}};
}

}  // namespace sparsewise::solvers
