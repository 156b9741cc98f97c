#pragma once

#include <cstdint>
#include <functional>
#include <sparsewise/block.hpp>
#include <sparsewise/scalar.hpp>

namespace sparsewise::trsv {

/// A plan on the CPU, for vectors of type T.
template <class T>
struct ColumnSolver {
  std::int64_t rows;
  int own_threads;  ///< Those of one solve.
  std::function<void(const T* b, T* x)> apply;
};

/// Solves for each column of a block. Checks the blocks.
template <Scalar T>
void solve_block(const ColumnSolver<T>& plan, int threads, const BlockView<const T>& b, const BlockView<T>& x);

}  // namespace sparsewise::trsv
