// Dense matrix operations on several threads.
#pragma once

#include <span>

#include "svm/block.hpp"
#include "svm/loops.hpp"

namespace sparsewise::learn::svm {

/// Work on many samples takes this many at a time, which repays packing the other operand.
constexpr std::int64_t strip_rows = 512;

/// Copies some rows into `room`.
template <class T>
Block<T> gather_rows(Block<const T> from, std::span<const std::int64_t> rows, Scratch<T>& room);

/// c = a b^T
template <class T>
void dot_products(Input<T> a, Input<T> b, Block<T> c, int threads);

/// The upper triangle of c = a a^T.
template <class T>
void own_products(Input<T> a, Block<T> c, int threads);

/// The same for c += a a^T.
template <class T>
void add_own_products(Input<T> a, Block<T> c, int threads);

/// Kernel values from the dot products of rows and columns with these squared norms. The two blocks may be one.
template <class T>
void apply_kernel(const Kernel& kernel, Input<T> products, const T* row_norms, const T* col_norms, Block<T> values,
                  int threads);

/// The same for the upper triangle of samples against themselves. The diagonal is set exactly.
template <class T>
void apply_own_kernel(const Kernel& kernel, Input<T> products, const T* norms, Block<T> values, int threads);

template <class T>
void copy_triangle(Input<T> from, Block<T> to);

/// A step of block Cholesky: panel = u^-T panel, and then rest -= panel^T panel.
template <class T>
void eliminate(Input<T> u, Block<T> panel, Block<T> rest, int threads);

/// Replaces a by u, where u^T u = a. False if a is not positive definite.
template <class T>
bool cholesky(Block<T> a, int threads);

}  // namespace sparsewise::learn::svm
