#pragma once

#include <cstdint>
#include <functional>
#include <sparsewise/csr.hpp>
#include <string>
#include <vector>

#include "race.hpp"

namespace sparsewise::bench {

/// Another library's y = A x, ready to run.
struct SpmvPeer {
  std::string name;
  double setup_seconds = 0;
  std::function<void()> product;
  SetUp set_up;  ///< Makes another like it.
};

/// MKL plain and optimized, Eigen, and for real values librsb after its autotuner. They refer to all three arguments.
/// With `symmetric`, `a` is a lower triangle and each peer is told that it stands for a symmetric or Hermitian whole.
template <Scalar T>
std::vector<SpmvPeer> spmv_peers(const Csr<T>& a, bool symmetric, std::int64_t calls, const Array<T>& x, Array<T>& y);

}  // namespace sparsewise::bench
