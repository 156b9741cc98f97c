// A symmetric or Hermitian matrix as its diagonals on one side. Each is read twice, once for its rows and once for its
// columns, and the second reading comes from a cache. So it moves 4 bytes a nonzero in double precision, and neither
// gathers nor scatters. It wins on large symmetric stencils with varying coefficients. It declines unless the triangles
// agree to the last bit and lie on few diagonals.
#include <algorithm>
#include <sparsewise/error.hpp>
#include <vector>

#include "base/memory.hpp"
#include "ops/spmv/kernel.hpp"
#include "ops/spmv/mirror.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmv/kernels/diagonals.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmv/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {
namespace {

// On one side, the main one included. A 27-point stencil has 14, or 81 with three unknowns a node.
constexpr std::int64_t most_diagonals = 96;

// Adds a distance from the main diagonal to a rising list, from `place` on. Returns its place.
std::size_t note_distance(std::vector<Column>& distances, std::size_t place, Column distance) {
  while (place < distances.size() && distances[place] < distance) ++place;
  if (place < distances.size() && distances[place] == distance) return place;
  if (std::ssize(distances) == most_diagonals) throw NotApplicable("the entries lie on too many diagonals");
  distances.insert(distances.begin() + static_cast<std::ptrdiff_t>(place), distance);
  return place;
}

std::vector<Column> upper_distances(const Pattern& a, Range rows) {
  std::vector<Column> distances{0};
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    std::size_t place = 0;
    for (const Column column : a.columns(row)) {
      if (column > row) place = note_distance(distances, place + 1, static_cast<Column>(column - row));
    }
  }
  return distances;
}

template <class T>
class Diagonals final : public PlanOf<T, Diagonals<T>> {
 public:
  Diagonals(const Matrix<T>& a, const Resources& resources) : rows_(a.rows), threads_(resources.threads) {
    if (a.rows != a.cols) Mirror<T>::decline();
    std::vector<std::vector<Column>> found(threads_);
    parallel_for(threads_, [&](int part) { found[part] = upper_distances(a, rows_of(part)); });
    for (const std::vector<Column>& distances : found) {
      for (const Column distance : distances) note_distance(distances_, 0, distance);
    }
    require_fill(a.nnz(), (2 * std::ssize(distances_) - 1) * rows_);
    resources.require(bytes());
    update_values(a);
  }

  void update_values(const Matrix<T>& a) override {
    Array<T> values(std::ssize(distances_) * stride());
    if (threads_ >= least_touching_threads) parallel_for(threads_, [&](int part) { touch_a_page(part, values); });
    parallel_for(threads_, [&](int part) { pack_upper(a, rows_of(part), values.data()); });
    std::vector<Mirror<T>> mirrors(threads_);
    parallel_for(threads_, [&](int part) { mirrors[part] = check_lower(a, rows_of(part), values.data()); });
    values_ = std::move(values);
    mirrors_ = std::move(mirrors);
  }

  template <class X>
  void multiply(const Operands<X>& operands) const {
    parallel_for(threads_, [&](int part) { apply_rows(rows_of(part), operands, mirrors_[part].conjugates()); });
  }

  [[nodiscard]] std::size_t bytes() const override {
    return bytes_of(distances_) + threads_ * sizeof(Mirror<T>) + distances_.size() * stride() * sizeof(T);
  }

 private:
  static constexpr int least_touching_threads = 8;
  static constexpr int line = 64 / sizeof(T);
  // The processor does not follow this many streams by itself.
  static constexpr int fetch_distance = 8 * std::max(line, pack_width);

  // An odd number of cache lines, so that the diagonals do not compete for the same sets.
  [[nodiscard]] std::int64_t stride() const { return (ceil_div(rows_, line) | 1) * line; }

  [[nodiscard]] Range rows_of(int part) const {
    const Range packs = share(ceil_div(rows_, pack_width), part, threads_);
    return {std::min(packs.begin * pack_width, rows_), std::min(packs.end * pack_width, rows_)};
  }

  // Neighbouring threads share a huge page of each diagonal, and in packing would all wait for one after another.
  void touch_a_page(int part, Array<T>& values) const {
    const Range rows = rows_of(part);
    if (rows.size() > 0) values[part % std::ssize(distances_) * stride() + rows.begin] = 0;
  }

  void pack_upper(const Matrix<T> a, Range rows, T* values) const {
    const std::span<const Column> distances = distances_;
    const std::int64_t stride = this->stride();
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      Range left = a.entries(row);
      for (std::int64_t k = std::ssize(distances) - 1; k >= 0; --k) {
        const bool stored = left.size() > 0 && a.col_idx[left.end - 1] == row + distances[k];
        values[k * stride + row] = stored ? unlike_padding(a.values[--left.end]) : padding<T>;
      }
    }
  }

  [[nodiscard]] Mirror<T> check_lower(const Matrix<T> a, Range rows, const T* values) const {
    const std::span<const Column> distances = distances_;
    const std::int64_t stride = this->stride();
    Mirror<T> images;
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      Range left = a.entries(row);
      bool equal = true;
      for (std::int64_t k = std::ssize(distances) - 1; k > 0; --k) {
        const std::int64_t column = row - distances[k];
        if (column < 0) continue;
        const T mirror = values[k * stride + column];
        const bool stored = left.size() > 0 && a.col_idx[left.begin] == column;
        equal &= stored != is_padding(mirror);
        if (stored) images.compare(a.values[left.begin++], mirror);
      }
      if (!equal || !images.holds() || (left.size() > 0 && a.col_idx[left.begin] < row)) Mirror<T>::decline();
    }
    return images;
  }

  template <class X>
  void apply_rows(Range rows, const Operands<X> operands, bool conjugates) const {
    const std::int64_t reach = distances_.back();
    for (std::int64_t row = rows.begin; row < rows.end; row += pack_width) {
      const bool inside = row >= reach && row + reach + pack_width <= rows_;
      write_pack(operands, row, rows.end - row,
                 inside ? sums_at<true>(row, operands.x, conjugates) : sums_at<false>(row, operands.x, conjugates));
    }
  }

  // `Inside` is for rows that every diagonal meets on both sides.
  template <bool Inside, class X>
  HWY_INLINE Pack<X> sums_at(std::int64_t row, const X* x, bool conjugates) const {
    Pack<X> upper = Pack<X>::zero();
    Pack<X> lower = Pack<X>::zero();
    const T* diagonal = values_.data();
    const std::int64_t stride = this->stride();
    for (const Column distance : distances_) {
      for (int lane = 0; lane < pack_width; lane += line) __builtin_prefetch(diagonal + row + lane + fetch_distance);
      add_piece<Inside>(upper, diagonal, row, distance, x + distance, false);
      if (distance > 0) add_piece<Inside>(lower, diagonal, row - distance, distance, x, conjugates);
      diagonal += stride;
    }
    upper.add(lower);
    return upper;
  }

  // Adds `diagonal[i] * x[i]` for a pack of i from `first`, as far as the diagonal has them.
  template <bool Inside, class X>
  HWY_INLINE void add_piece(Pack<X>& sums, const T* diagonal, std::int64_t first, Column distance, const X* x,
                            bool conjugates) const {
    const std::int64_t length = rows_ - distance;
    if (Inside || (first >= 0 && first + pack_width <= length)) {
      return sums.add_padded_product(load_values(diagonal + first, conjugates), Pack<X>::load(x + first));
    }
    const Range met{std::max<std::int64_t>(first, 0), std::min(first + pack_width, length)};
    if (met.size() <= 0) return;
    T values[pack_width] = {};
    X factors[pack_width] = {};
    std::copy_n(diagonal + met.begin, met.size(), values + (met.begin - first));
    std::copy_n(x + met.begin, met.size(), factors + (met.begin - first));
    sums.add_padded_product(load_values(values, conjugates), Pack<X>::load(factors));
  }

  static HWY_INLINE Pack<T> load_values(const T* from, [[maybe_unused]] bool conjugates) {
    Pack<T> values = Pack<T>::load(from);
    if constexpr (ComplexScalar<T>) {
      if (conjugates) values.conjugate();
    }
    return values;
  }

  std::int64_t rows_;
  int threads_;
  std::vector<Column> distances_;   // Column minus row, rising from 0.
  Array<T> values_;                 // A diagonal after another, each by its rows.
  std::vector<Mirror<T>> mirrors_;  // For each thread.
};

Kernel::Builders builders() { return Kernel::of<ValueTypes, Diagonals>(); }

}  // namespace
}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmv {

HWY_EXPORT(builders);
Kernel diagonals_kernel() {
  return {{"diagonals"}, [] { return HWY_DYNAMIC_DISPATCH(builders)(); }};
}

}  // namespace sparsewise::spmv
#endif
