#include "solve/properties.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/random.hpp"
#include "base/value_types.hpp"

namespace sparsewise::solvers {
namespace {

constexpr std::int64_t entries_per_thread = 20'000;

/// Assembly adds up tens of terms in an order that differs between an entry and its mirror image.
/// In single precision as wide a margin would hide real terms.
template <Scalar T>
constexpr double rounding = (sizeof(RealOf<T>) == 4 ? 8 : 256) * std::numeric_limits<RealOf<T>>::epsilon();

struct RowSums {
  double diagonal = 0;
  double magnitudes = 0;  // These two leave the diagonal out.
  double sum = 0;
  double largest = 0;
  double total = 0;  // The magnitude and the real part of the whole row's sum.
  double real_total = 0;
  bool has_complex_diagonal = false;
};

template <Scalar T>
RowSums sums_of(const Matrix<T>& a, std::int64_t row) {
  using Wide = DoubleOf<T>;
  RowSums sums;
  Wide diagonal = 0;
  Wide others = 0;
  for (std::int64_t entry = a.row_ptr[row], end = a.row_ptr[row + 1]; entry < end; ++entry) {
    const Wide value = a.values[entry];
    const double size = magnitude(value);
    const bool is_diagonal = a.col_idx[entry] == row;
    diagonal += is_diagonal ? value : 0;
    others += is_diagonal ? 0 : value;
    sums.magnitudes += is_diagonal ? 0 : size;
    sums.largest = std::max(sums.largest, size);
  }
  sums.diagonal = std::real(diagonal);
  sums.sum = std::real(others);
  if (std::imag(diagonal) != 0) {
    sums.diagonal = std::copysign(magnitude(diagonal), sums.diagonal != 0 ? sums.diagonal : std::imag(diagonal));
    sums.sum = std::real(others * conjugate(diagonal / sums.diagonal));
    sums.has_complex_diagonal = std::abs(std::imag(diagonal)) > rounding<T> * std::abs(sums.diagonal);
  }
  sums.total = magnitude(diagonal + others);
  sums.real_total = std::real(diagonal + others);
  return sums;
}

template <Scalar T>
bool is_finite_row(const Matrix<T>& a, std::int64_t row) {
  return std::all_of(a.values + a.row_ptr[row], a.values + a.row_ptr[row + 1], is_finite<T>);
}

/// The counts and sums of some rows.
struct Tally {
  Properties found{.laplacian = true, .rows_sum_to_zero = true, .least_diagonal = HUGE_VAL};
  std::int64_t free_rows = 0;
  std::int64_t positive = 0;
  std::int64_t negative = 0;
  bool has_complex_diagonal = false;

  void add(const RowSums& row, double tolerance) {
    const double size = std::abs(row.diagonal);
    found.largest_entry = std::max(found.largest_entry, row.largest);
    found.largest_diagonal = std::max(found.largest_diagonal, size);
    if (size > 0) found.least_diagonal = std::min(found.least_diagonal, size);
    has_complex_diagonal |= row.has_complex_diagonal;
    if (row.magnitudes == 0) {
      ++(size > 0 ? found.fixed_rows : found.zero_rows);
      return;
    }
    ++free_rows;
    found.free_sum += row.real_total;
    ++(row.diagonal > 0 ? positive : row.diagonal < 0 ? negative : found.zero_diagonals);
    const double like_signed = (row.magnitudes + (row.diagonal < 0 ? -row.sum : row.sum)) / 2;
    const double total = row.total;
    found.laplacian &= like_signed <= tolerance * size && row.magnitudes <= (1 + tolerance) * size;
    found.rows_sum_to_zero &= total <= tolerance * (size + row.magnitudes);
    found.off_diagonal_weight += row.magnitudes < 10 * size ? row.magnitudes / size : 10;
    found.like_signed_share += like_signed / row.magnitudes;
    found.balanced_share += total < 0.01 * size ? 1 : 0;
    // The exponent is as good as the logarithm, and far cheaper.
    found.row_sum_decades += 0.30103 * std::ilogb(size > 0 ? std::clamp(total / size, 1e-6, 10.0) : 10.0);
  }

  void add(const Tally& later) {
    const Properties& other = later.found;
    if (!found.first_row_not_finite) found.first_row_not_finite = other.first_row_not_finite;
    found.fixed_rows += other.fixed_rows;
    found.free_sum += other.free_sum;
    found.zero_rows += other.zero_rows;
    found.zero_diagonals += other.zero_diagonals;
    found.laplacian &= other.laplacian;
    found.rows_sum_to_zero &= other.rows_sum_to_zero;
    found.off_diagonal_weight += other.off_diagonal_weight;
    found.like_signed_share += other.like_signed_share;
    found.balanced_share += other.balanced_share;
    found.row_sum_decades += other.row_sum_decades;
    found.largest_diagonal = std::max(found.largest_diagonal, other.largest_diagonal);
    found.least_diagonal = std::min(found.least_diagonal, other.least_diagonal);
    found.largest_entry = std::max(found.largest_entry, other.largest_entry);
    found.longest_row = std::max(found.longest_row, other.longest_row);
    free_rows += later.free_rows;
    positive += later.positive;
    negative += later.negative;
    has_complex_diagonal |= later.has_complex_diagonal;
  }
};

template <Scalar T>
T value_at(const Matrix<T>& a, std::int64_t row, std::int64_t column) {
  const std::span<const Column> columns = a.columns(row);
  const auto found = std::ranges::lower_bound(columns, column);
  return found != columns.end() && *found == column ? a.values[a.row_ptr[row] + (found - columns.begin())] : T{0};
}

/// Two random numbers over the square root of the row's largest magnitude; zeros for a row that is not free.
struct Probe {
  double u;
  double v;
};

Probe probe_of(std::int64_t row, const RowSums& sums) {
  if (sums.magnitudes == 0) return {0, 0};
  Random random(row);
  const double scale = 1 / std::sqrt(sums.largest);
  return {scale * (0.5 + random.uniform()), scale * (2 * random.uniform() - 1)};
}

/// Parts of uᵀA v ∓ vᵀA u, each of which is rounding alone if that part of A is symmetric, or skew.
struct Skew {
  long double real_difference = 0;
  long double imaginary_difference = 0;
  long double imaginary_sum = 0;
  bool reads_fixed = false;

  void add(const Skew& other) {
    real_difference += other.real_difference;
    imaginary_difference += other.imaginary_difference;
    imaginary_sum += other.imaginary_sum;
    reads_fixed |= other.reads_fixed;
  }
};

template <Scalar T>
Skew skew_of(const Matrix<T>& a, const Array<Probe>& probes, Range rows) {
  using Wide = DoubleOf<T>;
  Skew skew;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    if (probes[row].u == 0) continue;
    Wide au = 0;
    Wide av = 0;
    for (std::int64_t entry = a.row_ptr[row], end = a.row_ptr[row + 1]; entry < end; ++entry) {
      const Probe probe = probes[a.col_idx[entry]];
      const Wide value = a.values[entry];
      au += value * probe.u;
      av += value * probe.v;
      if (probe.u == 0 && value != 0.0) skew.reads_fixed = true;
    }
    const Wide uav = probes[row].u * av;
    const Wide vau = probes[row].v * au;
    skew.real_difference += std::real(uav - vau);
    if constexpr (ComplexScalar<T>) {
      skew.imaginary_difference += std::imag(uav - vau);
      skew.imaginary_sum += std::imag(uav + vau);
    }
  }
  return skew;
}

/// Means come from a sample, since looking up every mirror image costs ten products.
template <Scalar T>
double sampled_asymmetry(const Matrix<T>& a, const Array<Probe>& probes) {
  constexpr std::int64_t most_samples = 256;
  constexpr std::int64_t most_entries = 64;
  const std::int64_t samples = std::min(a.rows, most_samples);
  double total = 0;
  int counted = 0;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const std::int64_t row = sample * a.rows / samples;
    const Range entries = a.entries(row);
    double differences = 0;
    double magnitudes = 0;
    for (std::int64_t entry = entries.begin; entry < std::min(entries.end, entries.begin + most_entries); ++entry) {
      const Column column = a.col_idx[entry];
      if (column == row || probes[column].u == 0) continue;
      const DoubleOf<T> value = a.values[entry];
      const DoubleOf<T> mirror = value_at(a, column, row);
      differences += std::min(magnitude(value - mirror), magnitude(value - conjugate(mirror)));
      magnitudes += magnitude(value) + magnitude(mirror);
    }
    if (magnitudes == 0) continue;
    total += differences / magnitudes;
    ++counted;
  }
  return counted > 0 ? total / counted : 0;
}

template <Scalar T>
void find_symmetry(const Matrix<T>& a, const Array<Probe>& probes, int parts, bool has_complex_diagonal,
                   Properties& found) {
  std::vector<Skew> skews(parts);
  parallel_for(parts, [&](int part) { skews[part] = skew_of(a, probes, balanced_rows(a, part, parts, 1)); });
  Skew all;
  for (const Skew& skew : skews) all.add(skew);
  // Roundings of either sign add up as the square root of their number.
  const double noise = 8 * std::numeric_limits<RealOf<T>>::epsilon() * std::sqrt(static_cast<double>(a.nnz()));
  const bool is_symmetric = std::abs(all.real_difference) <= noise && std::abs(all.imaginary_difference) <= noise;
  const bool is_hermitian = std::abs(all.real_difference) <= noise && std::abs(all.imaginary_sum) <= noise;
  found.symmetric_where_free = is_symmetric || is_hermitian;
  found.complex_symmetric = is_symmetric && (!is_hermitian || has_complex_diagonal);
  found.symmetric = found.symmetric_where_free && !all.reads_fixed;
  if (!found.symmetric_where_free) found.asymmetry = sampled_asymmetry(a, probes);
}

template <Scalar T>
Tally tally_of(const Matrix<T>& a, Range rows, Array<Probe>& probes) {
  Tally tally;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const RowSums sums = sums_of(a, row);
    if (!std::isfinite(sums.diagonal + sums.magnitudes) && !is_finite_row(a, row)) {
      tally.found.first_row_not_finite = row;
      break;
    }
    tally.add(sums, rounding<T>);
    tally.found.longest_row = std::max(tally.found.longest_row, a.length(row));
    probes[row] = probe_of(row, sums);
  }
  return tally;
}

}  // namespace

template <Scalar T>
Properties properties_of(const Matrix<T>& a, int threads) {
  const int parts = threads_for(a.nnz(), entries_per_thread, threads);
  Array<Probe> probes(a.rows);
  std::vector<Tally> tallies(parts);
  parallel_for(parts, [&](int part) { tallies[part] = tally_of(a, balanced_rows(a, part, parts, 1), probes); });
  Tally all;
  for (const Tally& tally : tallies) all.add(tally);
  Properties found = all.found;
  found.rounding = rounding<T>;
  if (found.first_row_not_finite) return found;

  const auto free_rows = static_cast<double>(std::max<std::int64_t>(all.free_rows, 1));
  found.off_diagonal_weight /= free_rows;
  found.like_signed_share /= free_rows;
  found.balanced_share /= free_rows;
  found.row_sum_decades /= free_rows;
  found.least_diagonal = std::min(found.least_diagonal, found.largest_diagonal);
  found.sign = all.positive == all.free_rows ? 1 : all.negative == all.free_rows ? -1 : 0;
  find_symmetry(a, probes, parts, all.has_complex_diagonal, found);
  found.laplacian &= found.symmetric_where_free && found.sign != 0;
  found.rows_sum_to_zero &= all.free_rows > 0;
  return found;
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, properties_of);

}  // namespace sparsewise::solvers
