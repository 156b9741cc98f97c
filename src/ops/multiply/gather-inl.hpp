// Y = A X for one batch: each row of Y gathers rows of X.
//
// With a vector, a loop over each row may spend most of its time on mispredicting where they end. So one pass forms all
// the batch's products with no regard to rows, and a second adds them up under masks, for several rows at once.
#if defined(SPARSEWISE_MULTIPLY_GATHER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_MULTIPLY_GATHER_INL
#undef SPARSEWISE_MULTIPLY_GATHER_INL
#else
#define SPARSEWISE_MULTIPLY_GATHER_INL
#endif

#include <array>

#include "base/memory.hpp"
#include "base/pack-inl.hpp"
#include "ops/multiply/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::unplanned::HWY_NAMESPACE {

using sparsewise::HWY_NAMESPACE::Pack;

// The mean lengths of a row up to which its sum reaches over 8 and 16 products without a branch.
constexpr int longest_for_reach_8 = 6;
constexpr int longest_for_reach_16 = 16;

/// Each value times the element of x that its `index` picks.
template <class T>
HWY_NOINLINE void form_products(const Batch<T> batch, const Column* index, const T* x, T* products) {
  std::int64_t k = 0;
  for (; k + pack_width <= batch.entries; k += pack_width) {
    batch.fetch_ahead(k);
    Pack<T> pack = Pack<T>::gather(x, index + k);
    pack.scale(Pack<T>::load(batch.values + k));
    pack.store(products + k);
  }
  for (; k < batch.entries; ++k) products[k] = batch.values[k] * x[index[k]];
}

template <class T>
using SumTag = hn::CappedTag<T, pack_width>;

template <class T>
constexpr int sum_lanes = static_cast<int>(hn::MaxLanes(SumTag<T>()));

/// For each length, as many set bits. Highway may read eight bytes of a mask.
constexpr auto leading_bits = [] {
  std::array<std::array<std::uint8_t, 8>, overshoot + 2> masks{};
  for (int length = 0; length <= overshoot; ++length) {
    for (int bit = 0; bit < length; ++bit) masks[length][bit / 8] |= 1 << bit % 8;
  }
  return masks;
}();

template <int Reach, class T>
HWY_INLINE hn::Vec<SumTag<T>> masked_sums(const T* products, std::int64_t length) {
  const SumTag<T> tag;
  const auto masked = [&](int k) HWY_ATTR {
    const std::uint8_t* bits = sum_lanes<T> == 8 ? leading_bits[length].data() + k / 8
                                                 : leading_bits[std::max<std::int64_t>(length - k, 0)].data();
    return hn::IfThenElseZero(hn::LoadMaskBits(tag, bits), hn::LoadU(tag, products + k));
  };
  auto sums = masked(0);
  for (int k = sum_lanes<T>; k < Reach; k += sum_lanes<T>) sums = hn::Add(sums, masked(k));
  return sums;
}

/// Lanes that add up to the sum of `length` products. Up to `Reach` of them take no branch.
template <int Reach, class T>
HWY_INLINE hn::Vec<SumTag<T>> partial_sums(const T* products, std::int64_t length) {
  if (HWY_LIKELY(length <= Reach)) return masked_sums<Reach>(products, length);
  const SumTag<T> tag;
  auto sums = hn::Zero(tag);
  for (; length > Reach; length -= Reach, products += Reach) {
    auto step = hn::LoadU(tag, products);
    for (int k = sum_lanes<T>; k < Reach; k += sum_lanes<T>) step = hn::Add(step, hn::LoadU(tag, products + k));
    sums = hn::Add(sums, step);
  }
  return hn::Add(sums, masked_sums<Reach>(products, length));
}

/// The partial sums of `Rows` rows, side by side. With as many rows as lanes they are the whole sums.
template <int Reach, int Rows, class T>
HWY_INLINE hn::Vec<SumTag<T>> sums_of_rows(const T* products, const std::int32_t* offsets) {
  if constexpr (Rows == 1) {
    return partial_sums<Reach>(products + offsets[0], std::int64_t{offsets[1]} - offsets[0]);
  } else {
    const auto first = sums_of_rows<Reach, Rows / 2>(products, offsets);
    const auto second = sums_of_rows<Reach, Rows / 2>(products, offsets + Rows / 2);
#if HWY_TARGET != HWY_SCALAR  // It has no such operations, and never comes here.
    return hn::Add(hn::ConcatEven(SumTag<T>(), second, first), hn::ConcatOdd(SumTag<T>(), second, first));
#endif
  }
}

template <int Reach, class T>
HWY_NOINLINE void sum_rows(const Batch<T> batch, const T* products, T* y, bool adds) {
  const SumTag<T> tag;
  for (int row = 0; row < batch.rows; row += sum_lanes<T>) {
    // Adding +0 makes a sum of negative zeros positive, as in the plain loop.
    const auto sums = hn::Add(sums_of_rows<Reach, sum_lanes<T>>(products, batch.offsets + row), hn::Zero(tag));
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
  alignas(64) T products[batch_entries + overshoot];
  form_products(batch, batch.col, x, products);
  if (batch.entries <= longest_for_reach_8 * batch.rows) return sum_rows<8>(batch, products, y, adds);
  if (batch.entries <= longest_for_reach_16 * batch.rows) return sum_rows<16>(batch, products, y, adds);
  sum_rows<32>(batch, products, y, adds);
}

/// Calls `loop.template operator()<length, count>()` for the longest pieces that fit in `width`, and as many of them as
/// cover it.
template <class T, int Most, int Length = longest_piece<T>, int Count = 1, class Loop>
HWY_INLINE void with_pieces(std::int64_t width, const Loop& loop) {
  if constexpr (Length > 1 && Count == 1) {
    if (width < Length) return with_pieces<T, (Length > 2 ? 2 : 1), Length / 2>(width, loop);
  }
  if constexpr (Count < Most) {
    if (width > Count * Length) return with_pieces<T, Most, Length, Count + 1>(width, loop);
  }
  loop.template operator()<Length, Count>();
}

/// Some columns of the task's blocks, whose sums stay in `Count` pieces. The last ends with the strip, and may overlap
/// the one before, so that any width needs neither masks nor a loop for the remainder.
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
    batch.fetch_ahead(end);
    Lanes sums[Count];
    for (int piece = 0; piece < Count; ++piece) sums[piece] = adds ? Lanes::load(y + place(piece)) : Lanes::zero();
    if (chains > 1 && end - k >= 16) {
      Lanes others[Count];
      for (int piece = 0; piece < Count; ++piece) others[piece] = Lanes::zero();
      for (; k + 1 < end; k += 2) {
        batch.fetch_ahead(k);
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
  const auto loop = [&](const auto& indices, const auto* values, Range stretch)
                        HWY_ATTR { return gather_rows(task, indices, values, stretch, adds); };
  by_rows_or_batches(task, rows, false, loop, [&](const Batch<T>& batch) HWY_ATTR {
    if constexpr (RealScalar<T> && vector_reals<T> >= 4) {
      if (task.width == 1) return gather_vector(batch, task.x, task.y + batch.first_row, adds || batch.continues);
    }
    gather_block(batch, task, adds || batch.continues);
  });
}

}  // namespace sparsewise::unplanned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
