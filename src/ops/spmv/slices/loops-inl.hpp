// One loop for each shape of batch.
//
// The loops use no masks. Padding times a finite x changes no sum, and times any other makes it NaN, so a slice
// that comes to NaN is summed again with its padding masked.
#if defined(SPARSEWISE_SPMV_LOOPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_SPMV_LOOPS_INL
#undef SPARSEWISE_SPMV_LOOPS_INL
#else
#define SPARSEWISE_SPMV_LOOPS_INL
#endif

#include "base/interleaved-inl.hpp"
#include "ops/spmv/rows-inl.hpp"
#include "ops/spmv/slices/picks-inl.hpp"
#include "ops/spmv/slices/plan.hpp"
#include "ops/spmv/slices/streams-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {

using slices::Batch;
using slices::Layout;
using slices::Pass;
using slices::Pick;
using slices::Reach;
using slices::Section;
using slices::Shape;
using sparsewise::HWY_NAMESPACE::Interleaved;
using sparsewise::HWY_NAMESPACE::StepIndices;

/// Finishes packs of rows, with the main diagonal where that was set apart.
template <class Place, class X>
struct Output {
  using V = typename Place::Value;

  HWY_INLINE void write(std::int64_t row, std::int64_t count, Pack<X> sums) const {
    if constexpr (Place::is_coded) {
      // With no stream of values to wait for, these are what comes from memory.
      fetch_pack_ahead(operands.y + row);
      if (row < apart.end) {
        const InTurn<V> diagonal(main_diagonal + (row - apart.begin) * (pack_size<V> / pack_width));
        diagonal.fetch_ahead_of(0);
        sums.add_padded_product(diagonal[0], Pack<X>::load(operands.x + row));
      }
    }
    write_pack(operands, row, count, sums, is_plain);
  }

  Operands<X> operands;
  const RealOf<V>* main_diagonal;
  Range apart;
  bool is_plain = operands.is_plain();
};

// The sums of one twin, whose packs lie between those of the others.
template <class Place, class X, class Index>
HWY_NOINLINE Pack<X> masked_gathered(const Place values, int twins, std::int64_t steps, const X* x,
                                     const Index* indices) {
  Pack<X> sums = Pack<X>::zero();
  for (std::int64_t step = 0; step < steps; ++step) {
    sums.add_padded_product(values[step * twins], Pack<X>::gather(x, indices + step * pack_width));
  }
  return sums;
}

template <class Place, class X>
HWY_NOINLINE Pack<X> masked_picked(const Place values, std::span<const Pick> picks, const X* x) {
  Pack<X> sums = Pack<X>::zero();
  for (std::size_t step = 0; step < picks.size(); ++step)
    sums.add_padded_product(values[step], pick_from(x, picks[step]));
  return sums;
}

template <class T, int Count>
HWY_INLINE bool any_nan(const Pack<T> (&sums)[Count]) {
  Pack<T> total = sums[0];
  for (int k = 1; k < Count; ++k) total.add(sums[k]);
  return total.has_nan();
}

// Each loop is a function of its own, since in one they would run out of registers.
// `Far` is for values that come from memory and not from a cache.
template <class Place, class X, bool Far>
class Runner {
 public:
  using Real = RealOf<X>;

  static void run(const Layout& layout, const Values<Real>& values, const Operands<X>& operands, Pass pass) {
    // An array of complex numbers would be zeroed.
    alignas(64) Real buffer[slices::buffer_slots * sizeof(X) / sizeof(Real)];
    for (std::size_t turn = 0; turn < layout.sections.size(); ++turn) {
      const Section& section = layout.sections[in_turn(turn, layout.sections.size(), pass.backward)];
      Runner runner(layout, section, values, operands, pass.fetch, reinterpret_cast<X*>(buffer));
      for (const Batch& batch : std::span(layout.batches).subspan(section.batches.begin, section.batches.size())) {
        runner.run_batch(batch);
      }
    }
  }

 private:
  using Out = Output<Place, X>;
  // A loop copies a real one into registers. A complex one is too large to copy for each batch.
  using LocalOut = std::conditional_t<RealScalar<X>, const Out, const Out&>;
  static constexpr bool is_mixed = !std::same_as<typename Place::Value, X>;
  static constexpr bool has_own_loops = RealScalar<X> || HWY_TARGET != HWY_SCALAR;

  HWY_INLINE Runner(const Layout& layout, const Section& section, const Values<Real>& values,
                    const Operands<X>& operands, Fetch fetch, X* buffer)
      : out_{operands, values.main_diagonal.data(), {layout.rows.begin, layout.rows.begin + values.rows_apart}},
        end_row_(layout.rows.end),
        may_fetch_x_(fetch == Fetch::streams_and_x),
        values_(values, section.before),
        diagonal_slices_(values.diagonal_slices.data() + (Place::is_coded ? 0 : section.before.diagonal_slices)),
        narrow_(layout.narrow.data() + section.before.narrow),
        wide_(layout.wide.data() + section.before.wide),
        picks_(layout.picks.data() + section.before.picks),
        lengths_(layout.lengths.data() + section.lengths),
        offsets_(layout.offsets.data() + section.offsets),
        slots_(layout.slots.data() + section.slots),
        buffer_(buffer) {
    buffer[0] = 0;
  }

  HWY_INLINE void run_batch(const Batch& batch) {
    if (batch.shape == Shape::diagonal) {
      diagonal(batch);
    } else if (batch.shape == Shape::collect) {
      collect(batch);
    } else if (batch.reach == Reach::picked) {
      if constexpr (RealScalar<typename Place::Value>) picked(batch);
    } else if (batch.reach == Reach::wide) {
      gathered(batch, out_.operands.x, wide_);
    } else {
      gathered(batch, out_.operands.x + batch.base, narrow_);
    }
  }

  // Slices that go together share their offsets, and their sums do not wait for one another.
  // Memory is faster with one stream.
  HWY_NOINLINE void diagonal(const Batch& batch) {
    LocalOut out = out_;
    const std::span<const Column> offsets(offsets_, batch.steps);
    std::int64_t row = batch.row;
    offsets_ += batch.steps;
    if constexpr (Place::is_coded) {
      Place values = values_;
      for (int left = batch.slices; left > 0; --left, values.skip(batch.steps), row += pack_width) {
        if (!offsets.empty()) fetch_pack_ahead(out.operands.x + (row + offsets.back()));
        diagonal<1>(out, offsets, &values, row);
      }
      values_ = values;
    } else {
      const Real* const* values = diagonal_slices_;
      const Real* const* end = values + batch.slices;
      diagonal_slices_ = end;
      if constexpr (is_mixed && has_own_loops) {
        constexpr int vectors_of_sums = 8;
        constexpr int together = std::clamp<int>(vectors_of_sums * HWY_MAX_BYTES / (pack_width * sizeof(X)), 2, 4);
        for (; end - values >= together; values += together, row += together * pack_width) {
          mixed_diagonal<together>(out, offsets, values, row);
        }
      } else if constexpr (!Far) {
        for (; end - values >= 4; values += 4, row += 4 * pack_width) diagonal<4>(out, offsets, values, row);
        for (; end - values >= 2; values += 2, row += 2 * pack_width) diagonal<2>(out, offsets, values, row);
      }
      for (; values != end; ++values, row += pack_width) diagonal<1>(out, offsets, values, row);
    }
  }

  // Each of `starts` makes the `Place` of a slice.
  template <int Slices, class Start>
  static HWY_INLINE void diagonal(const Out& out, std::span<const Column> offsets, const Start* starts,
                                  std::int64_t row) {
    if constexpr (!has_own_loops) return masked_diagonals(out, offsets, std::span(starts, Slices), row);
    Pack<X> sums[Slices];
    for (Pack<X>& sum : sums) sum = Pack<X>::zero();
    for (std::size_t step = 0; step < offsets.size(); ++step) {
      const X* x = out.operands.x + (row + offsets[step]);
      for (int slice = 0; slice < Slices; ++slice, x += pack_width) {
        const Place values(starts[slice]);
        if constexpr (Far) values.fetch_ahead_of(step);
        sums[slice].add_product(values[step], Pack<X>::load(x));
      }
    }
    if (HWY_UNLIKELY(any_nan(sums))) return masked_diagonals(out, offsets, std::span(starts, Slices), row);
    for (int slice = 0; slice < Slices; ++slice) out.write(row + slice * pack_width, pack_width, sums[slice]);
  }

  // With no gather to hide them, the shuffles that part x and join y would make this slower than two real products.
  // So the vectors stay as they lie, and each value is doubled instead.
  template <int Slices>
  static HWY_INLINE void mixed_diagonal(const Out& out, std::span<const Column> offsets, const Real* const* starts,
                                        std::int64_t row) {
    using Numbers = Interleaved<X, pack_width>;
    const Operands<X>& operands = out.operands;
    Numbers sums[Slices];
    for (Numbers& sum : sums) sum = Numbers::zero();
    for (std::size_t step = 0; step < offsets.size(); ++step) {
      const X* x = operands.x + (row + offsets[step]);
      for (int slice = 0; slice < Slices; ++slice, x += pack_width) {
        const Real* values = starts[slice] + step * pack_width;
        fetch_ahead(values);
        sums[slice].add_product(Numbers::load(values), Numbers::load(x));
      }
    }
    Numbers total = sums[0];
    for (int slice = 1; slice < Slices; ++slice) total.add(sums[slice]);
    if (HWY_UNLIKELY(!total.is_finite())) return masked_diagonals(out, offsets, std::span(starts, Slices), row);
    X* y = operands.y + row;
    for (int slice = 0; slice < Slices; ++slice, y += pack_width) {
      if (!out.is_plain) {
        sums[slice].scale(Numbers::all(operands.alpha));
        if (operands.reads_y()) sums[slice].add_product(Numbers::all(operands.beta), Numbers::load(y));
      }
      sums[slice].store(y);
    }
  }

  template <class Start>
  static HWY_NOINLINE void masked_diagonals(LocalOut out, std::span<const Column> offsets,
                                            std::span<const Start> starts, std::int64_t row) {
    for (const Start& start : starts) {
      const Place values(start);
      Pack<X> sums = Pack<X>::zero();
      for (std::size_t step = 0; step < offsets.size(); ++step) {
        sums.add_padded_product(values[step], Pack<X>::load(out.operands.x + (row + offsets[step])));
      }
      out.write(row, pack_width, sums);
      row += pack_width;
    }
  }

  HWY_NOINLINE void collect(const Batch& batch) {
    LocalOut out = out_;
    const X* buffer = buffer_;
    const std::uint16_t* slots = slots_;
    const std::int64_t end = std::min(batch.row + std::int64_t{batch.slices} * pack_width, end_row_);
    slots_ += std::int64_t{batch.slices} * pack_width;
    for (std::int64_t row = batch.row; row < end; row += pack_width, slots += pack_width) {
      out.write(row, end - row, Pack<X>::gather(buffer, StepIndices(slots)));
    }
  }

  HWY_NOINLINE void picked(const Batch& batch) {
    LocalOut out = out_;
    const bool is_along = batch.shape == Shape::along;
    X* slot = buffer_ + batch.slot;
    std::int64_t row = batch.row;
    Place values = values_;
    const Pick* picks = picks_;
    for (const Column steps : std::span(lengths_, batch.slices)) {
      const Pack<X> sums = sum_picked(values, std::span(picks, steps), out.operands.x);
      is_along ? keep(sums, Shape::along, slot) : out.write(row, pack_width, sums);
      values.skip(steps);
      picks += steps;
      row += pack_width;
    }
    values_ = values;
    picks_ = picks;
    lengths_ += batch.slices;
  }

  // A step takes less time than its addition, so two sums take turns.
  static HWY_INLINE Pack<X> sum_picked(Place values, std::span<const Pick> picks, const X* x) {
    if constexpr (!has_picks) return masked_picked(values, picks, x);
    Pack<X> sums = Pack<X>::zero();
    Pack<X> others = Pack<X>::zero();
    for (std::size_t step = 0; step < picks.size(); ++step) {
      Pack<X> next = others;
      next.add_product(values[step], pick_from(x, picks[step]));
      others = sums;
      sums = next;
    }
    sums.add(others);
    return HWY_UNLIKELY(sums.has_nan()) ? masked_picked(values, picks, x) : sums;
  }

  template <class Index>
  HWY_INLINE void gathered(const Batch& batch, const X* x, const Index*& indices) {
    static_assert(most_twins == 4);
    if constexpr (has_own_loops) {
      if (batch.shape == Shape::in_order) return in_order(batch, x, indices);
      if (batch.twins == 1) return buffered<1>(batch, x, indices);
    }
    if constexpr (has_own_loops && !Place::is_coded) {
      if (batch.twins == 2) return buffered<2>(batch, x, indices);
      if (batch.twins == 3) return buffered<3>(batch, x, indices);
      buffered<4>(batch, x, indices);
    } else {
      any_batch(batch, x, indices);
    }
  }

  // One slower loop for what is too rare to repay the time that compiling loops of its own would take.
  template <class Index>
  HWY_NOINLINE void any_batch(const Batch& batch, const X* x, const Index*& indices) {
    X* out = buffer_ + batch.slot;
    for (std::int64_t slice = 0; slice < batch.slices; ++slice, indices += std::int64_t{batch.steps} * pack_width) {
      for (int twin = 0; twin < batch.twins; ++twin, values_.skip(1)) {
        const Pack<X> sums = masked_gathered(values_, batch.twins, batch.steps, x, indices);
        const std::int64_t row = batch.row + slice * pack_width;
        batch.shape == Shape::in_order ? out_.write(row, end_row_ - row, sums) : keep(sums, batch.shape, out);
      }
      values_.skip((std::int64_t{batch.steps} - 1) * batch.twins);
    }
  }

  static HWY_INLINE void keep(const Pack<X>& sums, Shape shape, X*& out) {
    if (shape == Shape::along) {
      *out++ = sums.sum();
    } else {
      sums.store(out);
      out += pack_width;
    }
  }

  template <class Index>
  HWY_NOINLINE void in_order(const Batch& batch, const X* x, const Index*& indices) {
    LocalOut out = out_;
    std::int64_t row = batch.row;
    each_slice<1>(batch, x, indices, [&row, &out, end = end_row_](const Pack<X>& sums) HWY_ATTR {
      out.write(row, end - row, sums);
      row += pack_width;
    });
  }

  template <int Twins, class Index>
  HWY_NOINLINE void buffered(const Batch& batch, const X* x, const Index*& indices) {
    X* out = buffer_ + batch.slot;
    each_slice<Twins>(batch, x, indices,
                      [&out, shape = batch.shape](const Pack<X>& sums) HWY_ATTR { keep(sums, shape, out); });
  }

  template <int Twins, class Index, class Finish>
  HWY_INLINE void each_slice(const Batch& batch, const X* x, const Index*& stream, const Finish& finish) {
    const std::int64_t steps = batch.steps;
    Place values = values_;
    const Index* indices = stream;
    // Near columns repay the further loads only while the values keep the loop waiting anyway.
    const bool fetches_x = Far && may_fetch_x_ && (sizeof(Index) == sizeof(Column) || !Place::is_coded);
    for (int left = batch.slices; left > 0; --left) {
      Pack<X> sums[Twins];
      for (Pack<X>& sum : sums) sum = Pack<X>::zero();
      for (const Index* end = indices + steps * pack_width; indices != end; indices += pack_width) {
        const Pack<X> gathered = Pack<X>::gather(x, StepIndices(indices));
        for (int twin = 0; twin < Twins; ++twin, values.skip(1)) {
          if constexpr (Far) values.fetch_ahead_of(0);
          sums[twin].add_product(values[0], gathered);
        }
        if constexpr (Far) fetch_ahead(indices);
        if (fetches_x) fetch_step(x, StepIndices(indices + slices::fetched_indices));
      }
      if (HWY_UNLIKELY(any_nan(sums))) {
        for (int twin = 0; twin < Twins; ++twin) {
          Place first = values;
          first.skip(twin - steps * Twins);
          sums[twin] = masked_gathered(first, Twins, steps, x, indices - steps * pack_width);
        }
      }
      for (const Pack<X>& sum : sums) finish(sum);
    }
    values_ = values;
    stream = indices;
  }

  const Out out_;
  const std::int64_t end_row_;
  const bool may_fetch_x_;
  Place values_;
  const Real* const* diagonal_slices_;
  const std::uint16_t* narrow_;
  const Column* wide_;
  const Pick* picks_;
  const Column* lengths_;
  const Column* offsets_;
  const std::uint16_t* slots_;
  X* buffer_;
};

}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
