#include "features/value_structure.hpp"

#include <algorithm>
#include <array>

#include "base/arithmetic.hpp"
#include "base/random.hpp"
#include "base/value_types.hpp"

namespace sparsewise {
namespace {

constexpr int samples = 24;

template <class T>
bool is_mirrored(const Matrix<T>& a, std::int64_t row, std::int64_t entry) {
  if (a.rows != a.cols) return false;
  const std::span<const Column> columns = a.columns(a.col_idx[entry]);
  const auto mirror = std::ranges::lower_bound(columns, row);
  if (mirror == columns.end() || *mirror != row) return false;
  const T image = a.values[&*mirror - a.col_idx];
  return image == a.values[entry] || image == conjugate(a.values[entry]);
}

}  // namespace

template <class T>
ValueStructure sample_value_structure(const Matrix<T>& a) {
  if (a.nnz() == 0) return {};
  Random random(1);
  double mirrored = 0;
  double repeated = 0;
  for (int sample = 0; sample < samples; ++sample) {
    const std::int64_t entry = random.below(a.nnz());
    const std::int64_t row = a.row_of(entry);
    mirrored += is_mirrored(a, row, entry);
    repeated += row > 0 && a.length(row - 1) == a.length(row) && a.values[entry - a.length(row)] == a.values[entry];
  }
  return {mirrored / samples, repeated / samples};
}

template <class T>
ValueKinds sample_value_kinds(const Matrix<T>& a) {
  if (a.nnz() == 0) return {};
  Random random(1);
  std::array<T, samples> values;
  for (T& value : values) value = a.values[random.below(a.nnz())];
  double common = 0;
  double imaginary = 0;
  for (const T value : values) {
    common += std::ranges::count(values, value) > 1;
    imaginary += std::imag(value) != 0;
  }
  return {common / samples, imaginary / samples};
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, sample_value_structure);
SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, sample_value_kinds);

}  // namespace sparsewise
