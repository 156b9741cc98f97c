// What one thread does of finding the largest entries of each row of A B.
#pragma once

#include <cstdint>
#include <memory>
#include <sparsewise/array.hpp>
#include <sparsewise/multiply.hpp>

#include "matrix/matrix.hpp"
#include "ops/multiply/largest/full_rows.hpp"

namespace sparsewise::largest {

template <RealScalar T>
struct Job {
  Matrix<T> a;  ///< Its rows may be unsorted, and have duplicates.
  Matrix<T> b;
  const FullRows<T>& full_rows;
  Largest wanted;
  std::int64_t* lengths;  ///< For each row of the result.
};

/// The entries that consecutive rows keep.
template <class T>
struct Entries {
  Array<Column> col_idx{};
  Array<T> values{};
};

/// It keeps a thread's workspace from one run of rows to the next.
template <RealScalar T>
class Finder {
 public:
  virtual ~Finder() = default;
  virtual void find(Range rows, Entries<T>& found) = 0;
};

/// For the instruction set in use.
template <RealScalar T>
std::unique_ptr<Finder<T>> make_finder(const Job<T>& job);

}  // namespace sparsewise::largest
