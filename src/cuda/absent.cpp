// The back end of a build without CUDA. The tests link the emulated one ahead of the library, which leaves this
// file out as long as the back end defines everything that is defined here.
#include <sparsewise/error.hpp>

#include "base/value_types.hpp"
#include "ops/gpu.hpp"

namespace sparsewise {
namespace {

[[noreturn]] void refuse() {
  throw Error(ErrorCode::unsupported, "this build has no CUDA back end; configure it with -DSPARSEWISE_CUDA=ON");
}

}  // namespace

namespace gpu {

std::span<const Operation> operations() { return {}; }
void require_available() { refuse(); }
void copy(void*, const void*, std::size_t, void*) { refuse(); }
void order_streams(void*, void*) { refuse(); }

template <RealScalar T>
std::unique_ptr<detail::Engine<T>> plan_spmv(const ViewOf<T>&, Transpose, const Options&) {
  refuse();
}

template <RealScalar T>
std::unique_ptr<detail::Engine<T>> plan_trsv(const ViewOf<T>&, Triangle, Diagonal, Transpose, const Options&) {
  refuse();
}

template <RealScalar T>
std::unique_ptr<detail::SpgemmEngine<T>> plan_spgemm(const ViewOf<T>&, const ViewOf<T>&, const Options&) {
  refuse();
}

template <Scalar T>
SolveResult Operations<T>::pcg(const ViewOf<T>&, std::span<const T>, std::span<T>, const SolveOptions&) {
  refuse();
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, plan_spmv);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, plan_trsv);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, plan_spgemm);
template struct Operations<float>;
template struct Operations<double>;

}  // namespace gpu

}  // namespace sparsewise
