// Four rows at a time, one in each lane of a dense accumulator. A row of B is read once for all the rows
// that need it, and up to three rows of B with the same columns are added together. It wins where
// neighbouring rows share columns, as in finite elements. The pattern comes first, from B's rows as words.
// It declines if an accumulator for each thread, or B's words, would take too much memory.
#include <algorithm>

#include "base/padding.hpp"
#include "base/zero_array.hpp"
#include "ops/spgemm/pattern_first.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spgemm/kernels/bundle.cpp"
#include <hwy/foreach_target.h>

#include "base/interleaved-inl.hpp"
#include "ops/spgemm/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spgemm::HWY_NAMESPACE {
namespace {

constexpr int lanes = 4;
constexpr int most_twins = 3;

template <class T>
class BundleRows {
 public:
  static std::size_t bytes(const Layout& operands) { return operands.b.cols * lanes * sizeof(T); }

  BundleRows(const Operands<T>& operands, const std::uint8_t* twins)
      : operands_(operands), twins_(twins), sums_(operands.b.cols * lanes, operands.threads) {}

  HWY_NOINLINE void compute(const Chunk& chunk, const Pattern& c, T* to) {
    for (std::int64_t first = chunk.rows.begin; first < chunk.rows.end; first += lanes) {
      const Range rows{first, std::min(first + lanes, chunk.rows.end)};
      Range left[lanes];
      for (int lane = 0; lane < rows.size(); ++lane) left[lane] = operands_.a.entries(first + lane);
      for (int count = most_steps; count == most_steps;) {
        count = merge_rows(left);
        take_steps(count);
      }
      for (int lane = 0; lane < rows.size(); ++lane) {
        T* sums = sums_.data() + lane;
        const Range entries = c.entries(first + lane);
        for_each_index(c.col_idx, entries, [&](std::int64_t k, std::int64_t col) SPARSEWISE_HOT_LAMBDA {
          sparsewise::HWY_NAMESPACE::move_number(sums + col * lanes, to + k);
        });
      }
    }
  }

 private:
  using Lanes = sparsewise::HWY_NAMESPACE::PackOf<T, lanes>;
  static constexpr int most_steps = 192;

  // A step is a row of B, and the factor that each lane has for it.
  HWY_INLINE int merge_rows(Range (&left)[lanes]) {
    const Column* cols = operands_.a.col_idx;
    const T* data = operands_.a_values;
    static constexpr Column finished = max_dimension;
    static constexpr T absent = padding<T>;
    const auto head = [&](int lane) {
      return *(left[lane].begin < left[lane].end ? cols + left[lane].begin : &finished);
    };
    int count = 0;
    for (; count < most_steps; ++count) {
      const Column heads[] = {head(0), head(1), head(2), head(3)};
      const Column k = std::min(std::min(heads[0], heads[1]), std::min(heads[2], heads[3]));
      if (k == finished) break;
      steps_[count] = k;
      for (int lane = 0; lane < lanes; ++lane) {
        const bool has = heads[lane] == k;
        factors_[count][lane] = has ? unlike_padding(data[left[lane].begin]) : absent;
        left[lane].begin += has;
      }
    }
    return count;
  }

  HWY_INLINE void take_steps(int count) {
    const auto continues = [&](int step) {
      return step < count && twins_[steps_[step]] != 0 && steps_[step] == steps_[step - 1] + 1;
    };
    for (int step = 0; step < count;) {
      if (!continues(step + 1)) {
        step += add_rows<1>(step);
      } else if (!continues(step + 2)) {
        step += add_rows<2>(step);
      } else {
        step += add_rows<most_twins>(step);
      }
    }
  }

  template <int Twins>
  HWY_INLINE int add_rows(int step) {
    const Range entries = operands_.b.entries(steps_[step]);
    const std::int64_t length = entries.size();
    const Column* cols = operands_.b.col_idx + entries.begin;
    const T* data = operands_.b_values + entries.begin;
    T* sums = sums_.data();
    Lanes factors[Twins];
    for (int twin = 0; twin < Twins; ++twin) factors[twin] = Lanes::load(factors_[step + twin]);
    for_each_index(cols, {0, length}, [&](std::int64_t k, std::int64_t col) SPARSEWISE_HOT_LAMBDA {
      T* place = sums + col * lanes;
      Lanes sum = Lanes::load(place);
      for (int twin = 0; twin < Twins; ++twin)
        sum.add_padded_product(factors[twin], Lanes::all(data[twin * length + k]));
      sum.store(place);
    });
    return Twins;
  }

  const Operands<T>& operands_;
  const std::uint8_t* twins_;
  ZeroArray<T> sums_;
  Column steps_[most_steps];
  alignas(64) T factors_[most_steps][lanes];
};

template <class T>
Result<T> multiply(const Operands<T>& operands, Budget& budget) {
  budget.take_for_each_thread(BundleRows<T>::bytes(operands));
  WordProduct pattern(operands, budget);
  return count_and_fill<T>(operands, budget, [&] {
    return std::make_unique<PatternFirst<T, BundleRows<T>>>(pattern, operands, pattern.twins.data());
  });
}

template <class T>
std::unique_ptr<Refill<T>> refill(const Operands<T>& operands, const Pattern& c, Budget& budget) {
  budget.take(operands.threads * BundleRows<T>::bytes(operands) + operands.b.rows);
  return std::make_unique<RefillByRows<T, BundleRows<T>>>(
      operands, c, [&operands, twins = find_twins(operands.b, operands.threads)] {
        return std::make_unique<BundleRows<T>>(operands, twins.data());
      });
}

AllRoutines routines() {
  return {ValueTypes{}, []<class T>(T /*type*/) { return Routines<T>{multiply<T>, refill<T>}; }};
}

}  // namespace
}  // namespace sparsewise::spgemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spgemm {

HWY_EXPORT(routines);
Kernel bundle_kernel() {
  return {{"bundle"}, [] { return HWY_DYNAMIC_DISPATCH(routines)(); }};
}

}  // namespace sparsewise::spgemm
#endif
