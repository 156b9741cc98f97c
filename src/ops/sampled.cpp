// Four entries at a time, whatever rows they lie in. So no branch depends on the lengths of rows, threads get equal
// shares of any pattern, and the four sums over lanes share their shuffles.
#include "ops/sampled.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/cache.hpp"
#include "base/interrupt.hpp"
#include "base/prefetch.hpp"
#include "base/value_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/sampled.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sparsewise::sampled::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int abreast = 4;
// About so many bytes of rows are on their way from memory at any time.
constexpr std::int64_t bytes_ahead = 4096;

template <class T>
struct Job {
  Entries entries;
  BlockView<const T> left;
  BlockView<const T> right;
  T* values;
  bool adds;
  bool far;  ///< The blocks come from memory, so their rows are worth fetching ahead.
};

template <class Tag, class T>
HWY_INLINE void sum_lanes(const hn::Vec<Tag> (&sums)[abreast], T (&totals)[abreast]) {
  constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag()));
  if constexpr (lanes < abreast) {
    for (int k = 0; k < abreast; ++k) totals[k] = hn::GetLane(hn::SumOfLanes(Tag(), sums[k]));
  } else {
#if HWY_TARGET != HWY_SCALAR
    // The sums of neighbouring lanes: those of `low`, then those of `high`.
    const auto fold = [](hn::Vec<Tag> low, hn::Vec<Tag> high) HWY_ATTR {
      return hn::Add(hn::ConcatEven(Tag(), high, low), hn::ConcatOdd(Tag(), high, low));
    };
    hn::Vec<Tag> all = fold(fold(sums[0], sums[1]), fold(sums[2], sums[3]));
    for (int each = lanes / abreast; each > 1; each /= 2) all = fold(all, all);
    alignas(64) T stored[lanes];
    hn::Store(all, Tag(), stored);
    for (int k = 0; k < abreast; ++k) totals[k] = stored[k];
#endif
  }
}

template <class T>
HWY_INLINE void fetch_row(const BlockView<const T>& block, Column row) {
  const T* first = block.values.data() + row * block.stride;
  for (std::int64_t lane = 0; lane < block.cols; lane += 64 / sizeof(T)) prefetch(first + lane);
  prefetch(first + block.cols - 1);
}

// A row's last vector ends where the row does. The lanes that it shares with the one before are left out.
template <class T, int Lanes>
HWY_NOINLINE void multiply_entries(const Job<T> job, Range range) {
  const std::int64_t width = job.left.cols;
  if constexpr (Lanes > 1) {
    if (width < Lanes) return multiply_entries<T, Lanes / 2>(job, range);
  }
  using Tag = hn::CappedTag<T, Lanes>;
  const std::int64_t last = width - Lanes;
  const auto shared = hn::FirstN(Tag(), (Lanes - width % Lanes) % Lanes);
  const std::int64_t ahead = std::max<std::int64_t>(abreast, bytes_ahead / (width * sizeof(T) + 64));
  for (std::int64_t first = range.begin; first < range.end; first += abreast) {
    if (job.far && first + ahead + abreast <= std::ssize(job.entries.rows)) {
      for (std::int64_t entry = first + ahead; entry < first + ahead + abreast; ++entry) {
        fetch_row(job.right, job.entries.cols[entry]);
      }
      fetch_row(job.left, job.entries.rows[first + ahead]);
    }
    const T* left[abreast];
    const T* right[abreast];
    hn::Vec<Tag> sums[abreast];
    for (int k = 0; k < abreast; ++k) {
      const std::int64_t entry = std::min(first + k, range.end - 1);
      left[k] = job.left.values.data() + job.entries.rows[entry] * job.left.stride;
      right[k] = job.right.values.data() + job.entries.cols[entry] * job.right.stride;
      sums[k] =
          hn::IfThenZeroElse(shared, hn::Mul(hn::LoadU(Tag(), left[k] + last), hn::LoadU(Tag(), right[k] + last)));
    }
    for (std::int64_t lane = 0; lane < last; lane += Lanes) {
      for (int k = 0; k < abreast; ++k) {
        sums[k] = hn::MulAdd(hn::LoadU(Tag(), left[k] + lane), hn::LoadU(Tag(), right[k] + lane), sums[k]);
      }
    }
    T totals[abreast];
    sum_lanes<Tag>(sums, totals);
    T* values = job.values + first;
    if (!job.adds && first + abreast <= range.end) {
      std::copy_n(totals, abreast, values);
      continue;
    }
    for (int k = 0; k < abreast && first + k < range.end; ++k) values[k] = job.adds ? values[k] + totals[k] : totals[k];
  }
}

template <class T>
void multiply_all(const Entries& entries, const BlockView<const T>& left, const BlockView<const T>& right, T* values,
                  bool adds, int threads) {
  constexpr int lanes = static_cast<int>(hn::MaxLanes(hn::ScalableTag<T>()));
  // Some five microseconds of work repay a thread, and Ctrl-C is heeded after about a millisecond.
  constexpr std::int64_t bytes_for_a_thread = 1 << 19;
  constexpr std::int64_t bytes_between_checks = 1 << 25;
  const std::int64_t row_bytes = left.cols * std::int64_t{sizeof(T)};
  const std::int64_t entry_bytes = row_bytes + 128;  // The indices and the sum over lanes cost as much as two lines.
  const std::int64_t count = std::ssize(entries.rows);
  const int parts = threads_for(count * entry_bytes, bytes_for_a_thread, threads);
  const Job<T> job{entries, left, right, values, adds, std::cmp_greater(right.rows * row_bytes, cached_bytes(parts))};
  const std::int64_t step = bytes_between_checks / entry_bytes + 1;
  parallel_for(parts, [&](int part) {
    const Range own = share(count, part, parts);
    for (std::int64_t first = own.begin; first < own.end; first += step) {
      check_interrupt();
      multiply_entries<T, lanes>(job, {first, std::min(first + step, own.end)});
    }
  });
}

std::tuple<decltype(&multiply_all<float>), decltype(&multiply_all<double>)> loops() {
  return {multiply_all<float>, multiply_all<double>};
}

}  // namespace
}  // namespace sparsewise::sampled::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::sampled {

HWY_EXPORT(loops);

template <RealScalar T>
void multiply(const Entries& entries, const BlockView<const T>& left, const BlockView<const T>& right, T* values,
              bool adds, int threads) {
  if (left.cols > 0) {
    std::get<decltype(&multiply<T>)>(HWY_DYNAMIC_DISPATCH(loops)())(entries, left, right, values, adds, threads);
  } else if (!adds) {
    std::fill_n(values, entries.rows.size(), 0);
  }
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, multiply);

}  // namespace sparsewise::sampled
#endif
