// The loops that kernels on unpacked entries share. The matrix's values are `T`s, and the vectors' elements `X`s.
#if defined(SPARSEWISE_SPMV_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_SPMV_ROWS_INL
#undef SPARSEWISE_SPMV_ROWS_INL
#else
#define SPARSEWISE_SPMV_ROWS_INL
#endif

#include "base/complex_pack-inl.hpp"
#include "ops/spmv/kernel.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {

using sparsewise::HWY_NAMESPACE::Pack;

/// The sum of `values[k] * x[col[k]]` over some entries.
template <RealScalar T>
HWY_INLINE T dot(const Column* col, const T* values, Range entries, const T* x) {
  std::int64_t k = entries.begin;
  T sum = 0;
  if (entries.size() >= pack_width) {
    Pack<T> sums = Pack<T>::zero();
    for (; k + pack_width <= entries.end; k += pack_width) {
      sums.add_product(Pack<T>::load(values + k), Pack<T>::gather(x, col + k));
    }
    sum = sums.sum();
  }
  for (; k + 1 < entries.end; k += 2) sum += values[k] * x[col[k]] + values[k + 1] * x[col[k + 1]];
  if (k < entries.end) sum += values[k] * x[col[k]];
  return sum;
}

/// A complex number in two lanes.
template <class X>
using Pair = Pack<RealOf<X>, 2>;

template <ComplexScalar X>
HWY_INLINE Pair<X> load_pair(const X& number) {
  return Pair<X>::load(reinterpret_cast<const RealOf<X>*>(&number));
}

/// For a number in registers, whose parts would reach `load_pair` through two stores that it must wait for.
template <ComplexScalar X>
HWY_INLINE Pair<X> pair_of(X number) {
  const RealOf<X> parts[] = {number.real(), number.imag()};
  constexpr int in_order[] = {0, 1};
  return Pair<X>::gather(parts, in_order);
}

/// A sum of values times complex numbers. Each product is one or two multiply-adds, with no shuffle until the end.
template <class T, ComplexScalar X>
class ComplexSum {
 public:
  HWY_INLINE ComplexSum() : by_real_(Pair<X>::zero()), by_imag_(Pair<X>::zero()) {}

  HWY_INLINE void add_product(const T& value, const Pair<X>& x) {
    by_real_.add_product(Pair<X>::all(std::real(value)), x);
    if constexpr (ComplexScalar<T>) by_imag_.add_product(Pair<X>::all(value.imag()), x);
  }

  HWY_INLINE void add(const ComplexSum& other) {
    by_real_.add(other.by_real_);
    by_imag_.add(other.by_imag_);
  }

  [[nodiscard]] HWY_INLINE X total() const {
    RealOf<X> by_real[2];
    by_real_.store(by_real);
    if constexpr (RealScalar<T>) return {by_real[0], by_real[1]};
    RealOf<X> by_imag[2];
    by_imag_.store(by_imag);
    return {by_real[0] - by_imag[1], by_real[1] + by_imag[0]};
  }

 private:
  Pair<X> by_real_;
  Pair<X> by_imag_;
};

template <class T, ComplexScalar X>
HWY_INLINE X short_dot(const Column* col, const T* values, Range entries, const X* x) {
  ComplexSum<T, X> even;
  ComplexSum<T, X> odd;
  std::int64_t k = entries.begin;
  for (; k + 1 < entries.end; k += 2) {
    even.add_product(values[k], load_pair(x[col[k]]));
    odd.add_product(values[k + 1], load_pair(x[col[k + 1]]));
  }
  if (k < entries.end) even.add_product(values[k], load_pair(x[col[k]]));
  even.add(odd);
  return even.total();
}

template <class T, ComplexScalar X>
HWY_NOINLINE X long_dot(const Column* col, const T* values, Range entries, const X* x) {
  Pack<X> sums = Pack<X>::zero();
  for (; entries.size() >= pack_width; entries.begin += pack_width) {
    sums.add_product(Pack<T>::load(values + entries.begin), Pack<X>::gather(x, col + entries.begin));
  }
  return sums.sum() + short_dot(col, values, entries, x);
}

template <class T, ComplexScalar X>
HWY_INLINE X dot(const Column* col, const T* values, Range entries, const X* x) {
  // Fewer packs do not repay two horizontal sums.
  return entries.size() >= 2 * pack_width ? long_dot(col, values, entries, x) : short_dot(col, values, entries, x);
}

template <class T, class X, class Offset>
HWY_NOINLINE void write_rows(const Offset* row_ptr, const Column* col, const T* values, Range rows,
                             const Operands<X> operands) {
  if (ComplexScalar<X> && operands.is_plain()) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      operands.y[row] = dot(col, values, {row_ptr[row], row_ptr[row + 1]}, operands.x);
    }
    return;
  }
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    operands.write(row, dot(col, values, {row_ptr[row], row_ptr[row + 1]}, operands.x));
  }
}

/// Finishes whole rows of a CSR matrix.
template <class T, class X>
void write_rows(const Pattern& a, const T* values, Range rows, const Operands<X>& operands) {
  a.row_ptr.visit([&](const auto* row_ptr) { write_rows(row_ptr, a.col_idx, values, rows, operands); });
}

/// Adds entries in coordinate form, sorted by row, to rows that have been started.
template <class T, class X>
void add_entries(const Column* row, const Column* col, const T* values, Range entries, const Operands<X> operands) {
  std::int64_t k = entries.begin;
  for (; k + pack_width <= entries.end; k += pack_width) {
    Pack<X> products = Pack<X>::gather(operands.x, col + k);
    products.scale(Pack<T>::load(values + k));
    if (row[k] == row[k + pack_width - 1]) {
      operands.add(row[k], products.sum());
      continue;
    }
    X lanes[pack_width];
    products.store(lanes);
    for (int lane = 0; lane < pack_width; ++lane) operands.add(row[k + lane], lanes[lane]);
  }
  for (; k < entries.end; ++k) operands.add(row[k], values[k] * operands.x[col[k]]);
}

template <class T>
HWY_INLINE void write_any_pack(const Operands<T>& operands, std::int64_t row, std::int64_t count, Pack<T> sums) {
  if (HWY_UNLIKELY(count < pack_width)) {
    T lanes[pack_width];
    sums.store(lanes);
    for (std::int64_t lane = 0; lane < count; ++lane) operands.write(row + lane, lanes[lane]);
    return;
  }
  if (operands.scales()) sums.scale(Pack<T>::all(operands.alpha));
  if (operands.reads_y()) sums.add_product(Pack<T>::all(operands.beta), Pack<T>::load(operands.y + row));
  sums.store(operands.y + row);
}

template <class T>
HWY_NOINLINE void write_unusual_pack(const Operands<T>& operands, std::int64_t row, std::int64_t count, Pack<T> sums) {
  write_any_pack(operands, row, count, sums);
}

/// Finishes up to a pack of consecutive rows. Complex alpha and beta take too much code to be copied into every loop.
template <class T>
HWY_INLINE void write_pack(const Operands<T>& operands, std::int64_t row, std::int64_t count, Pack<T> sums,
                           [[maybe_unused]] bool is_plain) {
  if constexpr (RealScalar<T>) {
    write_any_pack(operands, row, count, sums);
  } else if (count >= pack_width && is_plain) {
    sums.store(operands.y + row);
  } else {
    write_unusual_pack(operands, row, count, sums);
  }
}

template <class T>
HWY_INLINE void write_pack(const Operands<T>& operands, std::int64_t row, std::int64_t count, const Pack<T>& sums) {
  write_pack(operands, row, count, sums, operands.is_plain());
}

}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
