// What the two iterative solves share: conjugate gradients, and room for the kernel values that they read again.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "svm/block.hpp"

namespace sparsewise::learn::svm {

/// Some vectors of one length.
template <class T>
struct Vectors {
  Vectors(std::int64_t how_many, std::int64_t each) : count(how_many), length(each), cells(how_many * each) {}

  /// A row for each vector.
  Block<T> part(Range places) { return {cells.data() + places.begin, count, places.size(), length}; }
  Input<T> part(Range places) const { return {cells.data() + places.begin, count, places.size(), length}; }
  Block<T> all() { return part({0, length}); }

  void add(const Vectors& other) { std::ranges::transform(cells, other.cells, cells.begin(), std::plus()); }

  std::int64_t count;
  std::int64_t length;
  std::vector<T> cells;
};

template <class T>
struct Iteration {
  /// A p. It is also given M p, where M is the preconditioner, since the recurrence for p yields that for free.
  std::function<Vectors<T>(const Vectors<T>& p, const Vectors<T>& mp)> multiply;
  /// Replaces r by M^-1 r.
  std::function<void(Vectors<T>& r)> precondition;
  /// Whether a residual is small enough, from r . r and r . M^-1 r.
  std::function<bool(double rr, double rz)> is_small;
  int most_iterations = 0;
};

struct Convergence {
  int iterations = 0;
  bool converged = true;
};

/// Replaces each vector b by the x for which A x = b.
template <class T>
Convergence conjugate_gradients(const Iteration<T>& iteration, Vectors<T>& b);

/// Tiles of kernel values. As many as there is room for are computed once, and the others on every use.
template <class T>
class KeptTiles {
 public:
  /// For `count` tiles of up to this shape, in up to `bytes` of `room`.
  KeptTiles(Scratch<T>& room, double bytes, std::int64_t count, std::int64_t rows, std::int64_t cols) : rows_(rows) {
    const auto each = static_cast<double>(sizeof(T) * std::max<std::int64_t>(rows, 1) * Scratch<T>::stride_of(cols));
    is_filled_.resize(static_cast<std::size_t>(std::min(bytes / each, static_cast<double>(count))));
    cells_ = room.matrix(std::ssize(is_filled_) * rows, cols);
  }

  /// `fill(tile)` computes it. Threads may ask for different tiles at once, each with a `spare` of its own.
  template <class Fill>
  Input<T> get(std::int64_t index, std::int64_t rows, std::int64_t cols, Scratch<T>& spare, const Fill& fill) {
    const bool is_kept = index < std::ssize(is_filled_);
    const Block<T> tile =
        is_kept ? cells_.part({index * rows_, index * rows_ + rows}, {0, cols}) : spare.matrix(rows, cols);
    if (!is_kept || is_filled_[index] == 0) fill(tile);
    if (is_kept) is_filled_[index] = 1;
    return tile;
  }

 private:
  std::int64_t rows_;
  std::vector<char> is_filled_;
  Block<T> cells_;
};

}  // namespace sparsewise::learn::svm
