// The few BLAS and LAPACK routines that the LS-SVM needs, for blocks stored by rows.
//
// OpenBLAS is opened at run time. Linked in, it would start a pool of spinning threads in every program, beside those
// that time sparse kernels, and Python would hold one more copy. Each call runs on one thread: all threads are
// the team's.
#pragma once

#include <functional>
#include <string>

#include "svm/block.hpp"

namespace sparsewise::learn::svm::blas {

/// Takes the routines from `find("sgemm")` and so on instead of OpenBLAS, if none has been used yet. The caller then
/// keeps that library to one thread.
void borrow(const std::function<void*(const std::string& name)>& find);

/// The routines may be called while one of these lives. It holds OpenBLAS to one thread for that long.
class SingleThreaded {
 public:
  SingleThreaded();
  SingleThreaded(const SingleThreaded&) = delete;
  SingleThreaded& operator=(const SingleThreaded&) = delete;
  ~SingleThreaded();
};

enum class Transposed { neither, first, second };

/// c = alpha a b + beta c
template <class T>
void multiply(Transposed transposed, T alpha, Input<T> a, Input<T> b, T beta, Block<T> c);

/// The upper triangle of c = alpha a a + beta c, with one of the two factors transposed.
template <class T>
void square(Transposed transposed, T alpha, Input<T> a, T beta, Block<T> c);

/// Replaces a by u, where u^T u = a. False if a is not positive definite.
template <class T>
bool factor(Block<T> a);

/// Replaces each row b of `rhs` by x, where u^T x = b.
template <class T>
void forward_substitute(Input<T> u, Block<T> rhs);

/// The same where u x = b.
template <class T>
void back_substitute(Input<T> u, Block<T> rhs);

/// The same where u^T u x = b.
template <class T>
void solve(Input<T> u, Block<T> rhs) {
  forward_substitute<T>(u, rhs);
  back_substitute<T>(u, rhs);
}

}  // namespace sparsewise::learn::svm::blas
