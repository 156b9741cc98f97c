#include "solve/automatic/singular.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "solve/automatic/accuracy.hpp"

namespace sparsewise::solvers {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr Column held = -1;

/// For each row, the first of its connected component.
template <Scalar V>
std::vector<Column> components_of(const Matrix<V>& a) {
  std::vector<Column> parent(a.rows);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](Column row) {
    while (parent[row] != row) row = parent[row] = parent[parent[row]];
    return row;
  };
  for (Column row = 0; row < a.rows; ++row) {
    for (auto [entry, end] = a.entries(row); entry < end; ++entry) {
      if (a.values[entry] == 0.0) continue;
      const Column first = root(row);
      const Column second = root(a.col_idx[entry]);
      parent[std::max(first, second)] = std::min(first, second);
    }
  }
  for (Column row = 0; row < a.rows; ++row) parent[row] = parent[parent[row]];
  return parent;
}

}  // namespace

template <Scalar V>
FloatingParts<V>::FloatingParts(const System& system) {
  const Matrix<V>& a = system.matrix<V>();
  const bool symmetric = system.properties().symmetric_where_free;
  const auto row_sum = [&](std::int64_t row) { return row_product(a, row, [](Column) { return 1.0; }); };
  part_of_ = symmetric ? components_of(a) : std::vector<Column>(a.rows, held);
  std::vector<bool> is_held(a.rows);
  std::vector<RowProduct<V>> totals(symmetric ? a.rows : 0);
  for (Column row = 0; symmetric && row < a.rows; ++row) {
    const RowProduct<V> sums = row_sum(row);
    // An empty row is a part by itself, and its column need not be empty.
    if (sums.magnitudes == 0 || magnitude(sums.sum) > system.properties().rounding * sums.magnitudes) {
      is_held[part_of_[row]] = true;
    }
    totals[part_of_[row]].sum += sums.sum;
    totals[part_of_[row]].magnitudes += sums.magnitudes;
  }
  for (Column row = 0; row < a.rows; ++row) {
    // Roundings cancel over a part, where a small diagonal term adds up.
    const Column part = part_of_[row];
    if (part != held && (is_held[part] || magnitude(totals[part].sum) > system.epsilon() * totals[part].magnitudes)) {
      part_of_[row] = held;
    }
    if (system.properties().zero_rows > 0 && row_sum(row).magnitudes == 0) part_of_[row] = row;
  }
}

template <Scalar V>
auto FloatingParts<V>::remove_means(std::span<V> b) const -> Removed {
  using Long = std::conditional_t<ComplexScalar<V>, std::complex<long double>, long double>;
  std::vector<Long> sums(b.size());
  std::vector<Column> sizes(b.size());
  for (std::size_t row = 0; row < b.size(); ++row) {
    if (part_of_[row] == held) continue;
    sums[part_of_[row]] += b[row];
    ++sizes[part_of_[row]];
  }
  std::vector<double> norms(b.size());
  for (std::size_t row = 0; row < b.size(); ++row) {
    if (part_of_[row] != held)
      b[row] -= static_cast<V>(sums[part_of_[row]] / static_cast<long double>(sizes[part_of_[row]]));
    if (sizes[row] > 0) norms[row] = magnitude(static_cast<V>(sums[row])) / std::sqrt(sizes[row]);
  }
  return {norm_of(norms), std::ranges::max_element(norms) - norms.begin()};
}

template <Scalar V>
bool may_be_inconsistent(const System& system, std::span<const V> b, double tolerance) {
  const Properties& found = system.properties();
  if (found.zero_rows > 0) return true;
  if (!found.symmetric || !found.rows_sum_to_zero) return false;
  return magnitude(std::reduce(b.begin(), b.end())) > tolerance * std::sqrt(b.size());
}

// Rows are divided by their largest entry, so that no heavy one decides alone.
template <Scalar V>
bool is_null_vector(const System& system, std::span<const V> y, double rounding) {
  const Matrix<V>& a = system.matrix<V>();
  const double largest = largest_in(y);
  RowProduct<double> total;
  for (std::int64_t row = 0; row < a.rows; ++row) {
    const double weight = largest_in_row(a, row);
    if (weight == 0) continue;
    const RowProduct<V> product = row_product(a, row, [&](Column column) { return y[column] / largest; });
    total.sum += magnitude(product.sum) / weight;
    total.magnitudes += product.magnitudes / weight;
  }
  return total.sum <= rounding * total.magnitudes;
}

// Tiny elements are left out, since in a penalty row one has as much energy as a huge null vector's rounding.
template <Scalar V>
bool has_no_energy(const System& system, std::span<const V> y) {
  constexpr double tiny = 1e-9;
  const double largest = largest_in(y);
  const auto element = [&](std::int64_t row) { return magnitude(y[row]) > tiny * largest ? y[row] / largest : 0; };
  RowProduct<V> total;
  for (std::int64_t row = 0; row < std::ssize(y); ++row) {
    const RowProduct<V> product = row_product(system.matrix<V>(), row, element);
    total.sum += product.sum * conjugate(element(row));
    total.magnitudes += product.magnitudes * magnitude(element(row));
  }
  return magnitude(total.sum) <= epsilon * total.magnitudes;
}

SW_INSTANTIATE_CLASS(SW_SOLVER_TYPES, FloatingParts);
SW_INSTANTIATE_FUNCTION(SW_SOLVER_TYPES, may_be_inconsistent);
SW_INSTANTIATE_FUNCTION(SW_SOLVER_TYPES, is_null_vector);
SW_INSTANTIATE_FUNCTION(SW_SOLVER_TYPES, has_no_energy);

}  // namespace sparsewise::solvers
