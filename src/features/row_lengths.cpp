#include "features/row_lengths.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/threads.hpp"

namespace sparsewise {
namespace {

constexpr std::int64_t rows_per_thread = 8192;

// No row has more than 2^31 distinct columns.
struct Tally {
  std::int32_t longest = 0;
  std::int32_t empty = 0;
  std::int32_t changes = 0;
  std::uint64_t squares = 0;
};

template <class Offset>
Tally tally_rows(const Offset* row_ptr, Range rows) {
  const auto length = [&](std::int64_t row) { return static_cast<std::int32_t>(row_ptr[row + 1] - row_ptr[row]); };
  const auto square = [](std::uint32_t number) { return std::uint64_t{number} * number; };
  std::int32_t longest = length(rows.begin);
  std::int32_t empty = longest == 0;
  std::int32_t changes = rows.begin > 0 && longest != length(rows.begin - 1);
  std::uint64_t squares = square(longest);
  for (std::int64_t row = rows.begin + 1; row < rows.end; ++row) {
    longest = std::max(longest, length(row));
    empty += length(row) == 0;
    changes += length(row) != length(row - 1);
    squares += square(length(row));
  }
  return {longest, empty, changes, squares};
}

}  // namespace

RowLengths row_lengths(const Pattern& a, int threads) {
  if (a.rows == 0) return {};
  const int parts = threads_for(a.rows, rows_per_thread, threads);
  std::vector<Tally> tallies(parts);
  parallel_for(parts, [&](int part) {
    tallies[part] =
        a.row_ptr.visit([&](const auto* row_ptr) { return tally_rows(row_ptr, share(a.rows, part, parts)); });
  });
  Tally all;
  for (const Tally& own : tallies) {
    all = {std::max(all.longest, own.longest), all.empty + own.empty, all.changes + own.changes,
           all.squares + own.squares};
  }
  const auto rows = static_cast<double>(a.rows);
  const double mean = static_cast<double>(a.nnz()) / rows;
  const double variance = std::max(0.0, static_cast<double>(all.squares) / rows - mean * mean);
  return {mean, std::sqrt(variance), static_cast<double>(all.longest), all.empty / rows, all.changes / rows};
}

}  // namespace sparsewise
