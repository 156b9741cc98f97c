// Y = A X for one batch: each row of Y gathers rows of X.
//
// With a vector, the plain loop spends most of its time on mispredicting where short rows end. So one pass forms all
// the batch's products with no regard to rows, and a second adds them up under masks, for several rows at once.
#if defined(SPARSEWISE_MULTIPLY_GATHER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_MULTIPLY_GATHER_INL
#undef SPARSEWISE_MULTIPLY_GATHER_INL
#else
#define SPARSEWISE_MULTIPLY_GATHER_INL
#endif

#include "base/memory.hpp"
#include "base/pack-inl.hpp"
#include "ops/multiply/batches-inl.hpp"
#include "ops/multiply/pieces-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::unplanned::HWY_NAMESPACE {

using sparsewise::HWY_NAMESPACE::Pack;
using sparsewise::HWY_NAMESPACE::StepIndices;

template <class T>
HWY_NOINLINE void gather_row_by_row(const Batch<T> batch, const T* x, T* y, bool adds) {
  const Column* col = batch.col;
  const T* values = batch.values;
  std::int64_t k = 0;
  for (int row = 0; row < batch.rows; ++row) {
    const std::int64_t end = batch.offsets[row + 1];
    T sum = adds ? y[row] : 0;
    if (k + pack_width <= end) {
      Pack<T> sums = Pack<T>::zero();
      for (; k + pack_width <= end; k += pack_width) {
        sums.add_product(Pack<T>::load(values + k), Pack<T>::gather(x, StepIndices(col + k)));
      }
      sum += sums.sum();
    }
    for (; k + 1 < end; k += 2) sum += values[k] * x[col[k]] + values[k + 1] * x[col[k + 1]];
    if (k < end) sum += values[k] * x[col[k]];
    k = end;
    y[row] = sum;
  }
}

template <class T>
HWY_NOINLINE void form_products(const Batch<T> batch, const T* x, T* products) {
  std::int64_t k = 0;
  for (; k + pack_width <= batch.entries; k += pack_width) {
    Pack<T> pack = Pack<T>::gather(x, StepIndices(batch.col + k));
    pack.scale(Pack<T>::load(batch.values + k));
    pack.store(products + k);
  }
  for (; k < batch.entries; ++k) products[k] = batch.values[k] * x[batch.col[k]];
}

template <class T>
using SumTag = hn::CappedTag<T, pack_width>;

template <class T>
constexpr int sum_lanes = static_cast<int>(hn::MaxLanes(SumTag<T>()));

/// Lanes that add up to the sum of `length` products. Up to `Reach` of them take no branch.
template <int Reach, class T>
HWY_INLINE hn::Vec<SumTag<T>> partial_sums(const T* products, int length) {
  const SumTag<T> tag;
  const hn::RebindToSigned<SumTag<T>> counts;
  auto sums = hn::Zero(tag);
  if (HWY_UNLIKELY(length > Reach)) {
    for (; length > Reach; length -= Reach, products += Reach) {
      auto step = hn::LoadU(tag, products);
      for (int k = sum_lanes<T>; k < Reach; k += sum_lanes<T>) step = hn::Add(step, hn::LoadU(tag, products + k));
      sums = hn::Add(sums, step);
    }
  }
  const auto end = hn::Set(counts, length);
  for (int k = 0; k < Reach; k += sum_lanes<T>) {
    const auto inside = hn::RebindMask(tag, hn::Lt(hn::Iota(counts, k), end));
    sums = hn::Add(sums, hn::IfThenElseZero(inside, hn::LoadU(tag, products + k)));
  }
  return sums;
}

/// The partial sums of `Rows` rows, side by side. With as many rows as lanes they are the whole sums.
template <int Reach, int Rows, class T>
HWY_INLINE hn::Vec<SumTag<T>> sums_of_rows(const T* products, const std::int32_t* offsets) {
  if constexpr (Rows == 1) {
    return partial_sums<Reach>(products + offsets[0], offsets[1] - offsets[0]);
  } else {
    const auto first = sums_of_rows<Reach, Rows / 2>(products, offsets);
    const auto second = sums_of_rows<Reach, Rows / 2>(products, offsets + Rows / 2);
#if HWY_TARGET != HWY_SCALAR
    return hn::Add(hn::ConcatEven(SumTag<T>(), second, first), hn::ConcatOdd(SumTag<T>(), second, first));
#endif
  }
}

template <int Reach, class T>
HWY_NOINLINE void sum_rows(const Batch<T> batch, const T* products, T* y, bool adds) {
  const SumTag<T> tag;
  for (int row = 0; row < batch.rows; row += sum_lanes<T>) {
    const auto sums = sums_of_rows<Reach, sum_lanes<T>>(products, batch.offsets + row);
    if (HWY_LIKELY(row + sum_lanes<T> <= batch.rows)) {
      hn::StoreU(adds ? hn::Add(sums, hn::LoadU(tag, y + row)) : sums, tag, y + row);
      continue;
    }
    T lanes[sum_lanes<T>];
    hn::StoreU(sums, tag, lanes);
    for (int last = row; last < batch.rows; ++last) y[last] = lanes[last - row] + (adds ? y[last] : 0);
  }
}

template <class T>
HWY_INLINE void gather_vector(const Batch<T>& batch, const T* x, T* y, bool adds) {
  if constexpr (sum_lanes<T> >= 4) {
    if (batch.is_ragged() && batch.rows >= sum_lanes<T>) {
      alignas(64) T products[batch_entries + overshoot];
      form_products(batch, x, products);
      if (batch.entries <= 6 * batch.rows) return sum_rows<8>(batch, products, y, adds);
      if (batch.entries <= 16 * batch.rows) return sum_rows<16>(batch, products, y, adds);
      return sum_rows<32>(batch, products, y, adds);
    }
  }
  gather_row_by_row(batch, x, y, adds);
}

/// Some columns of the task's blocks, whose sums stay in `Count` vectors.
template <int Length, int Count, class T>
HWY_NOINLINE void gather_strip(const Batch<T> batch, const Task<T> strip, bool adds) {
  using Lanes = Piece<T, Length>;
  // Few sums would wait for their own additions.
  constexpr int chains = Count <= 2 ? 2 : 1;
  constexpr std::int64_t lines = ceil_div(Count * Length * sizeof(T), 64);
  const std::int64_t last = strip.width - Length;
  const auto place = [last](int piece) { return piece + 1 < Count || Count == 1 ? piece * Length : last; };
  const std::int64_t fetch_until = strip.prefetches ? batch.entries - entries_ahead(lines) : 0;
  const auto add = [&](Lanes(&sums)[Count], std::int64_t k) HWY_ATTR {
    if (k < fetch_until) {
      fetch_row(strip.x + batch.col[k + entries_ahead(lines)] * strip.x_stride, lines, strip.width);
    }
    const T* x = strip.x + batch.col[k] * strip.x_stride;
    for (int piece = 0; piece < Count; ++piece) sums[piece].add_product(batch.values[k], Lanes::load(x + place(piece)));
  };
  std::int64_t k = 0;
  for (int row = 0; row < batch.rows; ++row) {
    const std::int64_t end = batch.offsets[row + 1];
    T* y = strip.y + (batch.first_row + row) * strip.y_stride;
    Lanes sums[Count];
    for (int piece = 0; piece < Count; ++piece) sums[piece] = adds ? Lanes::load(y + place(piece)) : Lanes::zero();
    if (chains > 1 && end - k >= 16) {
      Lanes others[Count];
      for (int piece = 0; piece < Count; ++piece) others[piece] = Lanes::zero();
      for (; k + 1 < end; k += 2) {
        add(sums, k);
        add(others, k + 1);
      }
      for (int piece = 0; piece < Count; ++piece) sums[piece].add(others[piece]);
    }
    for (; k < end; ++k) add(sums, k);
    for (int piece = 0; piece < Count; ++piece) sums[piece].store(y + place(piece));
  }
}

template <class T>
HWY_INLINE void gather_block(const Batch<T>& batch, const Task<T>& task, bool adds) {
  constexpr int most_pieces = ComplexScalar<T> ? 4 : 8;
  constexpr std::int64_t widest = most_pieces * longest_piece<T>;
  Task<T> strip = task;
  for (std::int64_t left = task.width; left > 0; left -= strip.width) {
    // The last two strips are evened out, since a narrow one costs nearly as much as a wide one.
    strip.width = left <= widest ? left : left < widest * 3 / 2 ? widest / 2 : widest;
    with_pieces<T, most_pieces>(
        strip.width, [&]<int Length, int Count>() HWY_ATTR { gather_strip<Length, Count>(batch, strip, adds); });
    strip.x += strip.width;
    strip.y += strip.width;
  }
}

template <class T>
void gather(const Task<T>& task, Range rows, bool adds) {
  BatchReader<T> reader(task, rows, task.a->first_entry(rows.begin));
  while (const Batch<T>* batch = reader.next()) {
    if constexpr (RealScalar<T>) {
      if (task.width == 1) {
        gather_vector(*batch, task.x, task.y + batch->first_row, adds || batch->continues);
        continue;
      }
    }
    gather_block(*batch, task, adds || batch->continues);
  }
}

}  // namespace sparsewise::unplanned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
