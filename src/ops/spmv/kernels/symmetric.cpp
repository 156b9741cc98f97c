// One triangle of a symmetric or Hermitian matrix, where each stored entry serves both its row and its column.
// Consecutive rows with the same columns share their indices and are multiplied in square blocks, so finite
// elements with three unknowns a node move 4.4 bytes a nonzero in double precision, and other matrices 6.
// It wins where such blocks outgrow the nearest caches. It declines unless the triangles agree to the last bit.
//
// Entries that join two threads' rows are stored on both sides, so no thread writes to another's y.
#include <array>
#include <bit>
#include <vector>

#include "base/memory.hpp"
#include "base/prefetch.hpp"
#include "base/slab.hpp"
#include "features/value_structure.hpp"
#include "ops/spmv/kernel.hpp"
#include "ops/spmv/mirror.hpp"
#include "ops/spmv/triangle.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmv/kernels/symmetric.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmv/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {
namespace {

using triangle::for_each_group;
using triangle::Group;

// In elements. The processor's own prefetching stops at each page.
constexpr int fetch_distance = 512;

template <class T>
class Symmetric final : public PlanOf<T, Symmetric<T>> {
 public:
  Symmetric(const Matrix<T>& a, const Resources& resources) : parts_(resources.threads) {
    if (a.rows != a.cols || (a.nnz() > 0 && sample_value_structure(a).mirrored_share < 1)) Mirror<T>::decline();
    parallel_for(resources.threads, [&](int index) {
      parts_[index].rows = balanced_rows(a, index, resources.threads, 2);
      parts_[index].find_groups(a);
    });
    resources.require(bytes());
    parallel_for(parts_, [&](Part& part) { part.conjugates = part.check_symmetry(a, true); });
    const auto packed_bytes = [](const Part& part) { return part.bytes() - bytes_of(part.groups); };
    pack_in_slab(parts_, packed_bytes, [&](Part& part) { part.pack(a, true); });
  }

  // Nothing is overwritten before the whole matrix is known to be symmetric.
  void update_values(const Matrix<T>& a) override {
    const auto parts = static_cast<int>(parts_.size());
    std::array<bool, max_threads> conjugates;
    parallel_for(parts, [&](int index) { conjugates[index] = parts_[index].check_symmetry(a, false); });
    parallel_for(parts, [&](int index) {
      parts_[index].conjugates = conjugates[index];
      parts_[index].pack(a, false);
    });
  }

  template <class X>
  void multiply(const Operands<X>& operands) const {
    parallel_for(parts_, [&](const Part& part) { apply_part(part, operands); });
  }

  [[nodiscard]] std::size_t bytes() const override { return bytes_of_parts(parts_); }

 private:
  using Part = triangle::Part<T>;

  template <class X>
  static void apply_part(const Part& part, const Operands<X> operands) {
    const bool conjugates = part.conjugates;
    const Column* col = part.col.data();
    const T* values = part.values.data();
    for_each_group(part.groups, part.rows.begin, [&](auto twins, Group group, std::int64_t row) HWY_ATTR {
      if constexpr (ComplexScalar<X>) {
        apply_complex_group<twins>(group, row, col, values, operands, conjugates);
      } else {
        apply_group<twins>(group, row, col, values, operands);
      }
      col += group.indices();
      values += group.values();
    });
  }

  /// A lane for each of a group's rows, or for each of a block's columns. With three, the fourth is ignored.
  template <int Rows>
  using Lanes = Pack<T, std::bit_ceil(unsigned{Rows})>;

  // In the block's own width, since a wider store would overlap the next block's load, and stall it.
  template <int Rows>
  static HWY_INLINE void add_images(const Lanes<Rows>& images, Column first, const Operands<T>& operands) {
    using Whole = Pack<T, std::bit_floor(unsigned{Rows})>;
    T lanes[most_twins];
    images.store(lanes);
    Whole y = Whole::load(operands.y + first);
    y.add_product(Whole::all(operands.alpha), Whole::load(lanes));
    y.store(operands.y + first);
    if constexpr (Rows == 3) operands.add(first + std::int64_t{2}, lanes[2]);
  }

  // Blocks lie left of the diagonal, so x has an element after each.
  template <int Rows>
  static HWY_INLINE void apply_blocks(std::span<const Column> firsts, const T* values, const T (&own_x)[Rows],
                                      const Operands<T>& operands, T (&sums)[Rows]) {
    Lanes<Rows> by_column[Rows];
    for (Lanes<Rows>& each : by_column) each = Lanes<Rows>::zero();
    for (const Column first : firsts) {
      for (int k = 0; k < Rows * Rows; k += 64 / sizeof(T)) prefetch_at(values, fetch_distance + k);
      const auto x = Lanes<Rows>::load(operands.x + first);
      auto images = Lanes<Rows>::zero();
      Lanes<Rows> block[Rows];
      for (int i = 0; i < Rows; ++i, values += Rows) {
        block[i] = Lanes<Rows>::load(values);
        images.add_product(block[i], Lanes<Rows>::all(own_x[i]));
      }
      add_images<Rows>(images, first, operands);
      for (int i = 0; i < Rows; ++i) by_column[i].add_product(block[i], x);
    }
    for (int i = 0; i < Rows; ++i) {
      T lanes[most_twins];
      by_column[i].store(lanes);
      for (int k = 0; k < Rows; ++k) sums[i] += lanes[k];
    }
  }

  template <int Rows>
  static HWY_INLINE void apply_group(Group group, std::int64_t row, const Column* col, const T* values,
                                     const Operands<T>& operands) {
    prefetch_at(col, fetch_distance);
    prefetch_at(values, fetch_distance);
    T own_x[Rows];
    T sums[Rows] = {};
    for (int i = 0; i < Rows; ++i) own_x[i] = operands.x[row + i];
    if constexpr (Rows > 1) {
      apply_blocks({col, group.blocks}, values, own_x, operands, sums);
      col += group.blocks;
      values += group.blocks * Rows * Rows;
    }
    for (const Column* end = col + group.mirrored_singly(); col != end; ++col, values += Rows) {
      if constexpr (Rows > 1) prefetch_at(values, fetch_distance);
      const T x = operands.x[*col];
      T mirror_sum = values[0] * own_x[0];
      for (int i = 1; i < Rows; ++i) mirror_sum += values[i] * own_x[i];
      for (int i = 0; i < Rows; ++i) sums[i] += values[i] * x;
      operands.add(*col, mirror_sum);
    }
    auto plain = Lanes<Rows>::zero();
    for (const Column* end = col + group.plain; col != end; ++col, values += Rows) {
      if constexpr (Rows > 1) prefetch_at(values, fetch_distance);
      plain.add_product(Lanes<Rows>::load(values), Lanes<Rows>::all(operands.x[*col]));
    }
    T lanes[most_twins];
    plain.store(lanes);
    for (int i = 0; i < Rows; ++i) operands.write(row + i, sums[i] + lanes[i]);
  }

  // The image of a + ib times z is a z + b (iz), or a z + b (-iz) if it is the conjugate: two multiply-adds.
  template <int Rows, class X>
  static HWY_INLINE void apply_complex_group(Group group, std::int64_t row, const Column* col, const T* values,
                                             const Operands<X>& operands, bool conjugates) {
    Pair<X> own_x[Rows];
    Pair<X> own_ix[Rows];
    ComplexSum<T, X> sums[Rows];
    for (int i = 0; i < Rows; ++i) {
      const X z = operands.scaled(operands.x[row + i]);
      own_x[i] = pair_of(z);
      own_ix[i] = pair_of(conjugates ? X(z.imag(), -z.real()) : X(-z.imag(), z.real()));
    }
    const auto add_mirrored = [&](Column column, const T* value, int stride) HWY_ATTR {
      const Pair<X> x = load_pair(operands.x[column]);
      X& target = operands.y[column];
      Pair<X> y = load_pair(target);
      for (int i = 0; i < Rows; ++i, value += stride) {
        sums[i].add_product(*value, x);
        y.add_product(Pair<X>::all(std::real(*value)), own_x[i]);
        if constexpr (ComplexScalar<T>) y.add_product(Pair<X>::all(value->imag()), own_ix[i]);
      }
      y.store(reinterpret_cast<RealOf<X>*>(&target));
    };
    for (const Column* end = col + group.blocks; Rows > 1 && col != end; ++col, values += Rows * Rows) {
      for (int k = 0; k < Rows; ++k) add_mirrored(*col + k, values + k, Rows);
    }
    for (const Column* end = col + group.mirrored_singly(); col != end; ++col, values += Rows)
      add_mirrored(*col, values, 1);
    for (const Column* end = col + group.plain; col != end; ++col, values += Rows) {
      for (int i = 0; i < Rows; ++i) sums[i].add_product(values[i], load_pair(operands.x[*col]));
    }
    for (int i = 0; i < Rows; ++i) operands.write(row + i, sums[i].total());
  }

  std::vector<Part> parts_;
};

Kernel::Builders builders() { return Kernel::of<ValueTypes, Symmetric>(); }

}  // namespace
}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmv {

HWY_EXPORT(builders);
Kernel symmetric_kernel() {
  return {{"symmetric"}, [] { return HWY_DYNAMIC_DISPATCH(builders)(); }};
}

}  // namespace sparsewise::spmv
#endif
