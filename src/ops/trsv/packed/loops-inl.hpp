// One loop for each shape of batch. T is the type of the values, and V that of the vectors.
//
// Slices and blocks multiply their padding like any value. That changes nothing unless it meets Inf or NaN,
// and then the result has a NaN, upon which the task is done again with care. Masks would cost a tenth more.
#if defined(SPARSEWISE_TRSV_LOOPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_TRSV_LOOPS_INL
#undef SPARSEWISE_TRSV_LOOPS_INL
#else
#define SPARSEWISE_TRSV_LOOPS_INL
#endif

#include <cmath>
#include <type_traits>

#include "base/arithmetic.hpp"
#include "base/interleaved-inl.hpp"
#include "ops/trsv/packed/care.hpp"
#include "ops/trsv/packed/plan.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::trsv::HWY_NAMESPACE {

using packed::Batch;
using packed::lanes;
using packed::Shape;
using sparsewise::HWY_NAMESPACE::load_number;
using sparsewise::HWY_NAMESPACE::Number;
using sparsewise::HWY_NAMESPACE::store_number;

// `Unit` and `Far` are `bool`, or a constant that converts to one. `Far` is for a matrix that the caches do not hold.
template <class T, class V, class Index, class Unit, class Far>
class Runner {
 public:
  HWY_INLINE Runner(const Index* indices, const T* values, int step, std::int64_t ahead, const V* b, V* x, Unit unit,
                    Far far)
      : indices_(indices), values_(values), step_(step), ahead_(ahead), b_(b), x_(x), unit_(unit), far_(far) {}

  HWY_INLINE void run(const Batch batch) {
    int tasks = batch.tasks;
    const auto repeat = [&](const auto& task) HWY_ATTR {
      do {
        task();
      } while (--tasks > 0);
    };
    // Without SIMD, unrolled complex lanes would be half of the code and spill their registers.
    if constexpr (HWY_TARGET == HWY_SCALAR && ComplexScalar<V>) {
      return repeat([&]() HWY_ATTR { one_by_one(batch); });
    } else {
      if (batch.shape == Shape::slice) {
        switch (batch.steps) {
          case 0:
            return repeat([&]() HWY_ATTR { slice(0); });
          case 1:
            return repeat([&]() HWY_ATTR { slice(1); });
          case 2:
            return repeat([&]() HWY_ATTR { slice(2); });
          case 3:
            return repeat([&]() HWY_ATTR { slice(3); });
          default:
            return repeat([&]() HWY_ATTR { slice<true>(batch.steps); });
        }
      }
      if (batch.shape == Shape::row) return repeat([&]() HWY_ATTR { row(batch.steps); });
      if (batch.shape == Shape::along) return repeat([&]() HWY_ATTR { along(batch.steps); });
      if (batch.height == 4) return repeat([&]() HWY_ATTR { block<4>(batch); });
      if (batch.height == 3) return repeat([&]() HWY_ATTR { block<3>(batch); });
      repeat([&]() HWY_ATTR { block<2>(batch); });
    }
  }

 private:
  using Step = sparsewise::HWY_NAMESPACE::StepIndices<Index, lanes>;
  using Lanes = sparsewise::HWY_NAMESPACE::PackOf<V, lanes>;

  static constexpr int fetch_distance = 2048 / sizeof(T);

  // A level's rows lie too far apart for the processor to see what comes next, so the vectors of a
  // later window are fetched in their own order, at the pace of this one.
  HWY_INLINE void fetch_ahead(int rows) {
    if (far_) {
      __builtin_prefetch(b_ + ahead_, 0, 2);
      __builtin_prefetch(x_ + ahead_, 0, 2);
      ahead_ += rows * step_;
      fetch_values(values_);
    }
  }

  // As many as a short slice has, or four columns of a block.
  HWY_INLINE void fetch_values(const T* values) const {
    constexpr int line = 64 / sizeof(T);
    constexpr int lines = std::max(2, lanes * lanes / line);
    if (far_) {
      for (int k = 0; k < lines; ++k) __builtin_prefetch(values + fetch_distance + k * line);
    }
  }

  // A complex product also needs care if it has overflowed.
  template <class Solved>
  static HWY_INLINE bool needs_care(const Solved& solved) {
    if constexpr (ComplexScalar<V>) {
      return !solved.is_finite();
    } else if constexpr (RealScalar<Solved>) {
      return std::isnan(solved);
    } else {
      return solved.has_nan();
    }
  }

  HWY_INLINE void finish_row(std::size_t row, Number<V> sum, std::int64_t entries) {
    for (; entries > 0; --entries) sum += load_number(values_++) * load_number(x_ + *indices_++);
    if (unit_) return store_number(sum, x_ + row);
    const Number<V> solved = load_number(values_++) * sum;
    if constexpr (ComplexScalar<T>) {
      if (HWY_UNLIKELY(needs_care(solved))) {
        store_number(sum, x_ + row);
        return packed::scale_with_care(x_[row], values_[-1]);
      }
    }
    store_number(solved, x_ + row);
  }

  HWY_INLINE void row(Column steps) {
    const std::size_t row = *indices_++;
    finish_row(row, load_number(b_ + row), steps);
  }

  HWY_INLINE void along(Column steps) {
    const std::size_t row = *indices_++;
    const Index* end = indices_ + steps - packed::scalar_tail;
    Lanes sums = Lanes::zero();
    sums.add_padded_product(Lanes::load(values_), Lanes::gather(x_, Step(indices_)));
    for (values_ += lanes, indices_ += lanes; indices_ != end; values_ += lanes, indices_ += lanes) {
      sums.add_product(Lanes::load(values_), Lanes::gather(x_, Step(indices_)));
    }
    Number<V> sum = load_number(b_ + row);
    sum += sums.sum();
    finish_row(row, sum, packed::scalar_tail);
  }

  HWY_INLINE void one_by_one(const Batch batch) {
    if (batch.shape == Shape::row) return row(batch.steps);
    if (batch.shape == Shape::slice) {
      packed::solve_slice_with_care(indices_, values_, batch.steps, unit_, b_, x_);
    } else {
      // A single row is laid out as a block of that height would be.
      packed::solve_block_with_care(indices_, values_, batch, unit_, static_cast<int>(step_), b_, x_);
    }
    indices_ += batch.indices_each();
    values_ += batch.values_each(unit_);
  }

  // `Long` slices outrun the prefetching that is done once for each task.
  template <bool Long = false>
  HWY_INLINE void slice(std::int64_t steps) {
    fetch_ahead(lanes);
    const Step own(indices_);
    const std::size_t rows[lanes] = {own[0], own[1], own[2], own[3]};
    const std::int64_t slots = steps * lanes;
    Lanes sums = Lanes::gather(b_, rows);
    for (std::int64_t slot = 0; slot != slots; slot += lanes) {
      if (Long && far_) {
        __builtin_prefetch(values_ + slot + fetch_distance);
        __builtin_prefetch(indices_ + slot + fetch_distance);
      }
      sums.add_product(Lanes::load(values_ + slot), Lanes::gather(x_, Step(indices_ + lanes + slot)));
    }
    if (!unit_) sums.scale(Lanes::load(values_ + slots));
    if (HWY_LIKELY(!needs_care(sums))) {
      V solved[lanes];
      sums.store(solved);
      for (int lane = 0; lane < lanes; ++lane) store_number(load_number(solved + lane), x_ + rows[lane]);
    } else {
      packed::solve_slice_with_care(indices_, values_, steps, unit_, b_, x_);
    }
    indices_ += slots + lanes;
    values_ += slots + (unit_ ? 0 : lanes);
  }

  template <int Height>
  HWY_INLINE void block(const Batch batch) {
    fetch_ahead(Height);
    const std::int64_t first = indices_[0];
    std::int64_t rows[lanes];
    for (int lane = 0; lane < lanes; ++lane) rows[lane] = first + std::min(lane, Height - 1) * step_;
    Lanes sums[lanes] = {Lanes::gather(b_, rows), Lanes::zero(), Lanes::zero(), Lanes::zero()};
    const Index* indices = indices_ + 1;
    const T* values = values_;
    for (const Index* end = indices + batch.steps; indices != end;) {
      fetch_values(values);
      for (Lanes& sum : sums) {
        sum.add_product(Lanes::load(values), Lanes::all(x_[*indices++]));
        values += Height;
      }
    }
    sums[0].add(sums[1]);
    sums[0].add(sums[2]);
    sums[0].add(sums[3]);
    if (!unit_) {
      sums[0].scale(Lanes::load(values));
      values += Height;
    }
    V outer[lanes];
    sums[0].store(outer);
    Number<V> solved[Height];
    for (int k = 0; k < Height; ++k) {
      solved[k] = load_number(outer + k);
      for (int j = 0; j < k; ++j) solved[k] += load_number(values++) * solved[j];
    }
    // A NaN in any row has reached the last.
    if (HWY_LIKELY(!needs_care(solved[Height - 1]))) {
      for (int k = 0; k < Height; ++k) store_number(solved[k], x_ + rows[k]);
    } else {
      packed::solve_block_with_care(indices_, values_, batch, unit_, static_cast<int>(step_), b_, x_);
    }
    indices_ = indices;
    values_ = values;
  }

  const Index* indices_;
  const T* values_;
  const std::int64_t step_;
  std::int64_t ahead_;
  const V* b_;
  V* x_;
  const Unit unit_;
  const Far far_;
};

template <class T, class V, class Index, class Unit, class Far>
HWY_NOINLINE HWY_FLATTEN void run_batches(std::span<const Batch> batches, const Index* indices, const T* values,
                                          int step, std::int64_t ahead, const V* b, V* x, Unit unit, Far far) {
  Runner<T, V, Index, Unit, Far> runner(indices, values, step, ahead, b, x, unit, far);
  for (const Batch batch : batches) runner.run(batch);
}

// Real loops are compiled for each setting. A complex task is long enough to ask, which saves three copies in four.
template <class T, class V, bool Unit>
void run_segment(const packed::Segment& segment, const packed::Streams& streams, const T* values, int step, const V* b,
                 V* x) {
  const auto batches = std::span(streams.batches).subspan(segment.batches.begin, segment.batches.size());
  const auto run = [&](auto unit, auto far) HWY_ATTR {
    const auto with = [&](const auto& indices) HWY_ATTR {
      run_batches(batches, indices.data() + segment.first_index, values + segment.first_value, step, segment.ahead,
                  b + segment.base, x + segment.base, unit, far);
    };
    segment.wide ? with(streams.wide) : with(streams.narrow);
  };
  if constexpr (ComplexScalar<V>) {
    run(Unit, segment.far);
  } else {
    constexpr std::bool_constant<Unit> unit;
    segment.far ? run(unit, std::true_type()) : run(unit, std::false_type());
  }
}

template <class T, class V>
packed::Loop<T, V> loop_for(bool unit) {
  return unit ? run_segment<T, V, true> : run_segment<T, V, false>;
}

}  // namespace sparsewise::trsv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
