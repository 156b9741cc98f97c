// How threads share Y = Aᵀ X, where any row of A may add to any row of Y.
//
// The lines of A are split into groups, and each group adds to a copy of Y of its own; the first has Y itself. Within a
// group, each thread owns some rows of that copy. It first takes its own share of the lines, and then looks through the
// batches in which the others found entries that were not theirs.
//
// So copies cost memory and a pass over Y each, and owners cost a pass over the indices each, unless the matrix is
// banded. No two threads add to one number, and the order of additions is fixed, so the bits are too.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/multiply/live.hpp"

namespace sparsewise::unplanned {

class Grid {
 public:
  /// A row of Y has `row_bytes`. The copies take no more memory than Y, or else than half of A.
  Grid(const LiveMatrix& a, std::int64_t row_bytes, int threads);

  [[nodiscard]] int copies() const { return copies_; }
  [[nodiscard]] int owners() const { return owners_; }
  [[nodiscard]] int parts() const { return copies_ * owners_; }

  /// A part adds to copy `part / owners()`.
  [[nodiscard]] Range lines(int part) const;
  [[nodiscard]] Range owned(int part) const;

 private:
  [[nodiscard]] Range entries(int first_part, int parts) const;
  void divide(int copies, int owners, int samples);
  [[nodiscard]] double share_not_owned() const;

  const LiveMatrix& a_;
  int copies_ = 1;
  int owners_ = 1;
  std::vector<std::int64_t> first_owned_;
};

}  // namespace sparsewise::unplanned
