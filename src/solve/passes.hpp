// The vector work of the Krylov methods, fused so that each pass reads a vector once.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>

#include "solve/form.hpp"
#include "solve/rows.hpp"

namespace sparsewise::solvers {

template <class T>
struct Sums {
  double squares = 0;
  DoubleOf<T> dot = 0;
};

/// |u|² and |w u|².
struct Squares {
  double plain = 0;
  double weighted = 0;
};

template <class T>
struct Term {
  DoubleOf<T> factor = 0;
  const T* vector = nullptr;
};

/// Vectors run on with zeros to a whole pack, except a diagonal `d`. Products of two vectors go element by element, and
/// u·v is uᴴv unless a form says otherwise. Sums are the same on every call with the same thread count.
template <class T>
class Passes {
 public:
  using Real = RealOf<T>;
  using Wide = DoubleOf<T>;

  virtual ~Passes() = default;

  /// z = d r, and z = w r.
  virtual void scale(T* z, const T* d, const T* r) const = 0;
  virtual void weigh(T* z, const Real* w, const T* r) const = 0;
  virtual Wide dot(const T* u, const T* v, Form form) const = 0;
  virtual Squares squares(const T* u, const Real* w) const = 0;
  /// Returns |w u|² and (w u)·(w v).
  virtual Sums<T> weighted_dots(const T* u, const T* v, const Real* w) const = 0;
  /// r += alpha q. Returns |r|².
  virtual double axpy(T* r, T alpha, const T* q) const = 0;
  /// The same, and then q = d r. Returns |r|² and r·q.
  virtual Sums<T> axpy_and_scale(T* r, T alpha, T* q, const T* d, Form form) const = 0;
  /// x += alpha p, and then p = z + beta p.
  virtual void axpy_and_aypx(T* x, T alpha, T* p, T beta, const T* z) const = 0;
  /// x += alpha y + omega z, and r -= omega t. Returns |r|² and shadow·r.
  virtual Sums<T> stabilise(T* x, T alpha, const T* y, T omega, const T* z, T* r, const T* t,
                            const T* shadow) const = 0;
  /// Sets each term's factor to (w vector)·(w u). Returns |w u|².
  virtual double project(const T* u, const Real* w, std::span<Term<T>> terms) const = 0;
  /// y = beta y + the terms; y is not read if beta is 0. Returns |w y|², or |y|² if `w` is null.
  virtual double combine_weighted(T* y, Wide beta, std::span<const Term<T>> terms, const Real* w) const = 0;

  Wide dot(const T* u, const T* v) const { return dot(u, v, Form::hermitian); }
  double combine(T* y, Wide beta, std::initializer_list<Term<T>> terms) const {
    return combine_weighted(y, beta, {terms.begin(), terms.size()}, nullptr);
  }
};

template <class T>
using PassesMaker = std::unique_ptr<Passes<T>> (*)(const RowSplit& split);

/// For the instruction set in use.
template <class T>
std::unique_ptr<Passes<T>> make_passes(const RowSplit& split);

}  // namespace sparsewise::solvers
