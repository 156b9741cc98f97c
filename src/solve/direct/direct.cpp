#include "solve/direct/direct.hpp"

#include "base/text.hpp"
#include "base/value_types.hpp"

// A weak reference is null unless something else asks for the symbol, which the link options of sparsewise::direct do.
extern "C" __attribute__((weak)) const sparsewise::solvers::direct::Makers sparsewise_direct;

namespace sparsewise::solvers::direct {

TooMuchWork::TooMuchWork(const Work& work)
    : NotApplicable(concat("a factorisation would take ", fixed(work.flops * 1e-9, 3), " Gflop")), work_(work) {}

bool is_linked() { return &sparsewise_direct != nullptr; }

template <Scalar T>
std::unique_ptr<Factorisation<T>> factorise(const Matrix<T>& a, const Setup& setup, const Request& request) {
  if (!is_linked()) {
    throw NotApplicable(
        "the direct solver is not part of this program: link sparsewise::direct, or with pkg-config sparsewise-direct");
  }
  return std::get<Maker<T>>(sparsewise_direct)(a, setup, request);
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, factorise);

}  // namespace sparsewise::solvers::direct
