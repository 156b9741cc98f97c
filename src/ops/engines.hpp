// What the public classes stand on: a plan on the CPU, or one on a GPU. Lengths and overlaps have been checked.
#pragma once

#include <span>
#include <sparsewise/block.hpp>
#include <sparsewise/error.hpp>
#include <sparsewise/planned.hpp>
#include <sparsewise/spgemm.hpp>

namespace sparsewise::detail {

template <Scalar T>
class SpmvEngine : public Engine<T> {
 public:
  using Complex = std::complex<RealOf<T>>;

  virtual void apply(const T* x, T* y, T alpha, T beta) const = 0;
  virtual void apply_complex(const Complex* /*x*/, Complex* /*y*/, Complex /*alpha*/, Complex /*beta*/) const {
    throw Error(ErrorCode::unsupported, "the CUDA back end does not take complex vectors; use the CPU");
  }
};

template <Scalar T>
class TrsvEngine : public Engine<T> {
 public:
  using Complex = std::complex<RealOf<T>>;

  virtual void apply(const T* b, T* x) const = 0;
  virtual void apply_complex(const Complex* /*b*/, Complex* /*x*/) const {
    throw Error(ErrorCode::unsupported, "a CUDA plan does not solve for complex vectors; use the CPU");
  }
  /// The threads that may share the columns of a block.
  [[nodiscard]] virtual int block_threads() const {
    throw Error(ErrorCode::unsupported, "a CUDA plan solves for one vector at a time");
  }
};

}  // namespace sparsewise::detail
