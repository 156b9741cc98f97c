#include "features/row_neighbours.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace sparsewise {
namespace {

constexpr std::int64_t slice_height = 8;
constexpr std::size_t entries_per_row = 24;
// Looking at an entry costs about ten times as much as multiplying by it.
constexpr std::int64_t nonzeros_per_sample = 2048;
constexpr std::int64_t fewest_samples = 6;
constexpr std::int64_t most_samples = 64;
// The slices of a smaller matrix come from a cache, and take too little time to share.
constexpr std::int64_t nonzeros_per_thread = 1 << 18;

struct Counts {
  double entries = 0;
  double runs = 0;
  double diagonals = 0;
  double columns = 0;
  double twins = 0;
};

std::span<const Column> leading_columns(const Pattern& a, std::int64_t row) {
  const std::span<const Column> columns = a.columns(row);
  return columns.first(std::min(columns.size(), entries_per_row));
}

void compare_with_row_above(const Pattern& a, std::int64_t row, Counts& counts) {
  const std::span<const Column> own = leading_columns(a, row);
  const std::span<const Column> above = leading_columns(a, row - 1);
  std::size_t next = 0;
  for (std::size_t k = 0; k < own.size(); ++k) {
    while (next < above.size() && above[next] < own[k]) ++next;
    counts.runs += k > 0 && own[k - 1] + 1 == own[k];
    counts.diagonals += next > 0 && above[next - 1] + 1 == own[k];
    counts.columns += next < above.size() && above[next] == own[k];
  }
  const auto entries = static_cast<double>(own.size());
  counts.entries += entries;
  if (a.length(row) == a.length(row - 1) && std::ranges::equal(own, above)) counts.twins += entries;
}

// Its `span` is a logarithm.
RowNeighbours look_at_slice(const Pattern& a, Range rows) {
  Counts counts;
  std::int64_t longest = 0;
  std::int64_t lowest = a.cols;
  std::int64_t highest = 0;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const std::span<const Column> columns = a.columns(row);
    if (columns.empty()) continue;
    longest = std::max(longest, std::ssize(columns));
    lowest = std::min<std::int64_t>(lowest, columns.front());
    highest = std::max<std::int64_t>(highest, columns.back());
    if (row > rows.begin) compare_with_row_above(a, row, counts);
  }
  const double entries = std::max(counts.entries, 1.0);
  const auto nonzeros = static_cast<double>(a.row_ptr[rows.end] - a.row_ptr[rows.begin]);
  return {nonzeros / static_cast<double>(slice_height * longest),
          counts.runs / entries,
          counts.diagonals / entries,
          counts.columns / entries,
          counts.twins / entries,
          std::log(static_cast<double>(highest - lowest + 1))};
}

}  // namespace

RowNeighbours sample_row_neighbours(const Pattern& a, int threads) {
  if (a.nnz() == 0) return {};
  const std::int64_t samples = std::clamp(a.nnz() / nonzeros_per_sample, fewest_samples, most_samples);
  std::array<RowNeighbours, most_samples> slices;
  const int parts = threads_for(a.nnz(), nonzeros_per_thread, std::min<int>(threads, most_samples));
  parallel_for(parts, [&](int part) {
    const Range own = share(samples, part, parts);
    for (std::int64_t sample = own.begin; sample < own.end; ++sample) {
      const std::int64_t entry = a.nnz() * (2 * sample + 1) / (2 * samples);
      const std::int64_t first = a.row_of(entry) / slice_height * slice_height;
      slices[sample] = look_at_slice(a, {first, std::min(first + slice_height, a.rows)});
    }
  });
  const auto mean = [&](double RowNeighbours::*field) {
    double sum = 0;
    for (const RowNeighbours& slice : std::span(slices).first(samples)) sum += slice.*field;
    return sum / static_cast<double>(samples);
  };
  return {mean(&RowNeighbours::slice_fill),   mean(&RowNeighbours::run_share),  mean(&RowNeighbours::diagonal_share),
          mean(&RowNeighbours::column_share), mean(&RowNeighbours::twin_share), std::exp(mean(&RowNeighbours::span))};
}

}  // namespace sparsewise
