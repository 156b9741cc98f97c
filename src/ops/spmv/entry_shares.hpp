// Splitting the nonzeros among threads with no regard for row ends. A thread owns the rows that
// start in its share. What comes before the first of them is a carry, added once all have finished.
#pragma once

#include <algorithm>
#include <vector>

#include "ops/spmv/kernel.hpp"

namespace sparsewise::spmv {

struct EntryShare {
  Range entries;
  Range rows;

  /// The entries that belong to the row before `rows`.
  [[nodiscard]] Range carried(const Pattern& a) const {
    return {entries.begin, std::min(entries.end, a.row_ptr[rows.begin])};
  }
};

/// Equal shares of the nonzeros, which begin at multiples of `alignment`.
inline std::vector<EntryShare> share_entries(const Pattern& a, int parts, std::int64_t alignment) {
  const auto first_row = [&](std::int64_t entry) { return row_at_cost(a.row_ptr, a.rows, 0, entry); };
  std::vector<EntryShare> shares;
  for (int part = 0; part < parts; ++part) {
    const Range units = share(a.nnz() / alignment, part, parts);
    const Range entries{units.begin * alignment, units.end * alignment};
    shares.push_back({entries, {first_row(entries.begin), first_row(entries.end)}});
  }
  shares.back().entries.end = a.nnz();
  shares.back().rows.end = a.rows;
  return shares;
}

/// Runs `body(part)`, which finishes that share's rows and returns its carry.
template <class T, class Body>
void apply_shares(const std::vector<EntryShare>& shares, const Operands<T>& operands, const Body& body) {
  RealOf<T> room[max_threads * sizeof(T) / sizeof(RealOf<T>)];  // An array of complex numbers would be zeroed.
  T* carries = reinterpret_cast<T*>(room);
  const auto parts = static_cast<int>(shares.size());
  parallel_for(parts, [&](int part) { carries[part] = body(part); });
  for (int part = 1; part < parts; ++part) {
    if (carries[part] != T{0}) operands.add(shares[part].rows.begin - 1, carries[part]);
  }
}

}  // namespace sparsewise::spmv
