// What the operations and solvers ask of a GPU back end. src/cuda defines it, or refuses each call in a build
// without CUDA. Matrices may be in host or device memory.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <sparsewise/solve.hpp>
#include <sparsewise/trsv.hpp>

#include "ops/engines.hpp"
#include "ops/operations.hpp"

namespace sparsewise::gpu {

/// Empty in a build without a back end.
std::span<const Operation> operations();

/// Says why if no GPU can be used.
void require_available();

/// Between any two kinds of memory, in order on a `cudaStream_t`. If one is the host's, the copy is done on return.
void copy(void* to, const void* from, std::size_t bytes, void* stream);

/// Makes the work that is queued on the stream `later` from now on wait for what `earlier` has queued so far.
void order_streams(void* earlier, void* later);

template <RealScalar T>
std::unique_ptr<detail::Engine<T>> plan_spmv(const ViewOf<T>& a, Transpose transpose, const Options& options);
template <RealScalar T>
std::unique_ptr<detail::Engine<T>> plan_trsv(const ViewOf<T>& a, Triangle triangle, Diagonal diagonal,
                                             Transpose transpose, const Options& options);
template <RealScalar T>
std::unique_ptr<detail::SpgemmEngine<T>> plan_spgemm(const ViewOf<T>& a, const ViewOf<T>& b, const Options& options);

template <Scalar T>
struct Operations {
  static SolveResult pcg(const ViewOf<T>& a, std::span<const T> b, std::span<T> x, const SolveOptions& options);
};

[[noreturn]] inline void refuse_complex() {
  throw Error(ErrorCode::unsupported, "the CUDA back end does not take complex values; use the CPU");
}

template <ComplexScalar T, class... Arguments>
std::unique_ptr<detail::Engine<T>> plan_spmv(const Arguments&... /*arguments*/) {
  refuse_complex();
}
template <ComplexScalar T, class... Arguments>
std::unique_ptr<detail::Engine<T>> plan_trsv(const Arguments&... /*arguments*/) {
  refuse_complex();
}
template <ComplexScalar T, class... Arguments>
std::unique_ptr<detail::SpgemmEngine<T>> plan_spgemm(const Arguments&... /*arguments*/) {
  refuse_complex();
}

}  // namespace sparsewise::gpu
