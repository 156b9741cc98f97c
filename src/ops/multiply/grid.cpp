#include "ops/multiply/grid.hpp"

#include <algorithm>

namespace sparsewise::unplanned {
namespace {

// Costs are counted in entries of a product with a vector. A row of Y has to be cleared, and one of X read.
constexpr std::int64_t row_cost = 1;
// What it costs an owner to look through another's entries and rows. With a vector it also forms their products.
constexpr double look_at_entry = 0.3;
constexpr double look_at_vector_entry = 0.8;
constexpr double look_at_row = 1.5;
// Clearing a byte of a copy, and adding it to Y. A large copy crowds the caches, and may come on fresh pages.
constexpr double copy_byte = 0.04;
constexpr double large_copy_byte = 0.4;
constexpr double large_copy_bytes = 4 << 20;
// If so many of a thread's entries are not its own, nearly each of its batches has some.
constexpr double scattered_share = 0.2;

// A sample is a cache miss, and then has to be sorted.
constexpr std::int64_t work_per_sample = 8192;
constexpr std::int64_t least_samples = 24;
constexpr std::int64_t most_samples = 512;

// One from each of `samples` equal parts of a range. Even steps could fall in with the period of a matrix's rows.
std::int64_t sample_of(Range range, int sample, int samples) {
  constexpr double golden = 0.6180339887498949;
  const double turns = (sample + 1) * golden;
  const double place = (sample + turns - static_cast<int>(turns)) / samples;
  return std::min(range.begin + static_cast<std::int64_t>(place * static_cast<double>(range.size())), range.end - 1);
}

struct Costs {
  const LiveMatrix& a;
  double row_bytes;

  [[nodiscard]] double y_bytes() const { return static_cast<double>(a.cols) * row_bytes; }
  [[nodiscard]] double product() const { return static_cast<double>(a.nnz) * std::max(1.0, row_bytes / 32); }
  [[nodiscard]] double look() const {
    return (row_bytes <= 8 ? look_at_vector_entry : look_at_entry) * a.nnz + look_at_row * a.rows;
  }
  [[nodiscard]] double copy() const {
    return y_bytes() * copy_byte + std::max(0.0, y_bytes() - large_copy_bytes) * large_copy_byte;
  }

  // An entry has at least 8 bytes.
  [[nodiscard]] bool fits(int copies) const { return copies <= 2 || (copies - 1) * y_bytes() <= 4.0 * a.nnz; }

  /// For each thread, when owners have to look through a share `spread` of each other's batches.
  [[nodiscard]] double of(int copies, int owners, double spread) const {
    const double overhead = (copies - 1) * copy() + (owners - 1) * spread * look();
    return (product() + overhead) / (copies * owners);
  }
};

}  // namespace

Grid::Grid(const LiveMatrix& a, std::int64_t row_bytes, int threads) : a_(a) {
  const Costs costs{a, static_cast<double>(row_bytes)};
  int copies = 1;
  for (int owners = 1; owners <= threads; ++owners) {
    const int rival = threads / owners;
    if (costs.fits(rival) && costs.of(rival, owners, 1) < costs.of(copies, threads / copies, 1)) copies = rival;
  }
  const auto work = static_cast<std::int64_t>(costs.product()) / threads;
  const auto samples = static_cast<int>(std::clamp(work / work_per_sample, least_samples, most_samples));
  const double cost = costs.of(copies, threads / copies, 1);
  // Little could be gained from finding that the matrix is banded.
  constexpr double near_enough = 1.05;
  if (cost < near_enough * costs.of(1, threads, 0)) {
    divide(copies, threads / copies, samples);
    return;
  }
  divide(1, threads, samples);
  if (copies > 1 && cost < costs.of(1, threads, std::min(1.0, share_not_owned() / scattered_share))) {
    divide(copies, threads / copies, samples);
  }
}

Range Grid::lines(int part) const { return a_.balanced_lines(part, parts(), row_cost); }

Range Grid::owned(int part) const {
  if (owners_ == 1) return {0, a_.cols};
  return {first_owned_[part], (part + 1) % owners_ == 0 ? a_.cols : first_owned_[part + 1]};
}

Range Grid::entries(int first_part, int parts) const {
  return {a_.first_entry(lines(first_part).begin), a_.first_entry(lines(first_part + parts - 1).end)};
}

// Owners get equal numbers of sampled columns. Evenly spread ones stand for the rows of Y, which they clear.
void Grid::divide(int copies, int owners, int samples) {
  copies_ = copies;
  owners_ = owners;
  if (owners == 1) return;
  first_owned_.assign(parts(), 0);
  samples *= owners;
  std::vector<std::int64_t> columns(samples);
  for (int copy = 0; copy < copies; ++copy) {
    const Range range = entries(copy * owners, owners);
    const std::int64_t count = std::max<std::int64_t>(range.size(), 0);
    const auto drawn = static_cast<int>(samples * count / (count + row_cost * a_.cols + 1));
    for (int k = 0; k < drawn; ++k) columns[k] = a_.column(sample_of(range, k, drawn));
    for (int k = drawn; k < samples; ++k) columns[k] = a_.cols * (2 * (k - drawn) + 1) / (2 * (samples - drawn));
    std::ranges::sort(columns);
    for (int owner = 1; owner < owners; ++owner) {
      const int place = samples / owners * owner;
      first_owned_[copy * owners + owner] = (columns[place - 1] + columns[place] + 1) / 2;
    }
  }
}

double Grid::share_not_owned() const {
  int outside = 0;
  for (int part = 0; part < parts(); ++part) {
    const Range range = entries(part, 1);
    const Range own = owned(part);
    for (int k = 0; k < least_samples && range.size() > 0; ++k) {
      const std::int64_t column = a_.column(sample_of(range, k, least_samples));
      outside += column < own.begin || column >= own.end;
    }
  }
  return outside / static_cast<double>(parts() * least_samples);
}

}  // namespace sparsewise::unplanned
