// Both loops read several streams at once and prefetch, since the arithmetic fills the processor's window and leaves
// too few loads in flight. Both sum in double precision whatever the table's type.
#include "pearson/pearson_sums.hpp"

#include <algorithm>
#include <cstdlib>
#include <sparsewise/array.hpp>
#include <tuple>

#include "base/machine.hpp"
#include "base/prefetch.hpp"
#include "base/value_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pearson/pearson_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sparsewise::learn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Wide = hn::ScalableTag<double>;
using Single = hn::CappedTag<double, 1>;
constexpr std::int64_t lanes = hn::MaxLanes(Wide());

template <class D, class T>
HWY_INLINE hn::Vec<D> load(D tag, const T* from) {
  if constexpr (std::is_same_v<T, double>) {
    return hn::LoadU(tag, from);
  } else {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<float, D>(), from));
  }
}

// `ShiftedSums` in each lane.
template <class D, bool SkipMissing>
struct Lanes {
  using Vector = hn::Vec<D>;
  static constexpr int used = SkipMissing ? 6 : 3;
  static constexpr double ShiftedSums::*fields[] = {&ShiftedSums::x, &ShiftedSums::xx, &ShiftedSums::xy,
                                                    &ShiftedSums::y, &ShiftedSums::yy, &ShiftedSums::count};

  HWY_INLINE void clear() {
    for (Vector& sum : sums) sum = hn::Zero(D());
  }

  HWY_INLINE void add(Vector x, Vector y) {
    if constexpr (SkipMissing) {
      const auto complete = hn::And(hn::Eq(x, x), hn::Eq(y, y));
      x = hn::IfThenElseZero(complete, x);
      y = hn::IfThenElseZero(complete, y);
      sums[3] = hn::Add(sums[3], y);
      sums[4] = hn::MulAdd(y, y, sums[4]);
      sums[5] = hn::Add(sums[5], hn::IfThenElseZero(complete, hn::Set(D(), 1)));
    }
    sums[0] = hn::Add(sums[0], x);
    sums[1] = hn::MulAdd(x, x, sums[1]);
    sums[2] = hn::MulAdd(x, y, sums[2]);
  }

  Vector sums[used];
};

template <class T>
constexpr std::int64_t line = std::max<std::int64_t>(64 / sizeof(T), lanes);

// Keeps some cache lines ahead of a loop that reads `Streams` streams side by side, in runs of one length.
template <class T, int Streams>
class Prefetcher {
 public:
  // The streams are `gap` apart, and each one's runs `step` apart.
  Prefetcher(const T* first, std::int64_t gap, std::int64_t step, std::int64_t runs, std::int64_t length)
      : first_(first), gap_(gap), step_(step), runs_(runs), length_(length) {
    for (int k = 0; k < lines_in_flight / Streams; ++k) advance();
  }

  HWY_INLINE void next_line() {
    if (run_ >= runs_) return;
    for (int k = 0; k < Streams; ++k) prefetch(first_ + run_ * step_ + k * gap_ + place_);
    advance();
  }

 private:
  static constexpr int lines_in_flight = 128;  // Half as many are a tenth slower, and twice as many no faster.

  HWY_INLINE void advance() {
    place_ += line<T>;
    if (place_ < length_) return;
    place_ = 0;
    ++run_;
  }

  const T* first_;
  std::int64_t gap_;
  std::int64_t step_;
  std::int64_t runs_;
  std::int64_t length_;
  std::int64_t run_ = 0;
  std::int64_t place_ = 0;
};

// Adds some rows of `Count` columns that are `apart`, with a lane for each row.
template <class D, bool SkipMissing, int Count, class T>
HWY_INLINE void add_down(const DenseView<T>& x, Range rows, std::int64_t col, std::int64_t apart, const double* origins,
                         const double* y, ShiftedSums* sums, Prefetcher<T, Count>* ahead = nullptr) {
  using Sums = Lanes<D, SkipMissing>;
  Sums own[Count];
  for (Sums& column : own) column.clear();
  for (std::int64_t row = rows.begin; row < rows.end; row += hn::MaxLanes(D())) {
    if (ahead != nullptr && row % line<T> == 0) ahead->next_line();
    const auto target = hn::LoadU(D(), y + row);
    for (int k = 0; k < Count; ++k) {
      own[k].add(hn::Sub(load(D(), &x(row, col + k * apart)), hn::Set(D(), origins[col + k * apart])), target);
    }
  }
  for (int k = 0; k < Count; ++k) {
    for (int field = 0; field < Sums::used; ++field) {
      sums[col + k * apart].*Sums::fields[field] += hn::GetLane(hn::SumOfLanes(D(), own[k].sums[field]));
    }
  }
}

template <bool SkipMissing, class T>
void sum_down(const DenseView<T> x, const double* origins, const double* y, ShiftedSums* sums) {
  constexpr int together = 4;
  const std::int64_t whole = x.row_stride == 1 ? x.rows / lanes * lanes : 0;
  // Each stream has its own share of the columns, so that it runs on from one into the next.
  const std::int64_t apart = x.cols / together;
  Prefetcher<T, together> ahead(x.data, apart * x.col_stride, x.col_stride, apart, whole);
  std::fill_n(sums, x.cols, ShiftedSums{});
  for (std::int64_t col = 0; col < apart; ++col) {
    add_down<Wide, SkipMissing, together>(x, {0, whole}, col, apart, origins, y, sums, &ahead);
    if (whole < x.rows) add_down<Single, SkipMissing, together>(x, {whole, x.rows}, col, apart, origins, y, sums);
  }
  for (std::int64_t col = together * apart; col < x.cols; ++col) {
    add_down<Wide, SkipMissing, 1>(x, {0, whole}, col, 0, origins, y, sums);
    add_down<Single, SkipMissing, 1>(x, {whole, x.rows}, col, 0, origins, y, sums);
  }
}

// Adds some rows of some columns, with a lane for each column. `running` has a run of `stride` for each field.
template <class D, bool SkipMissing, class T>
HWY_INLINE void add_across(const DenseView<T>& x, Range rows, Range cols, const double* origins, const double* y,
                           double* running, std::int64_t stride) {
  using Sums = Lanes<D, SkipMissing>;
  const std::int64_t col_stride = hn::MaxLanes(D()) == 1 ? x.col_stride : 1;
  for (std::int64_t col = cols.begin; col < cols.end; col += hn::MaxLanes(D())) {
    Sums own;
    for (int field = 0; field < Sums::used; ++field) own.sums[field] = hn::LoadU(D(), running + field * stride + col);
    const auto origin = hn::LoadU(D(), origins + col);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      own.add(hn::Sub(load(D(), x.data + row * x.row_stride + col * col_stride), origin), hn::Set(D(), y[row]));
    }
    for (int field = 0; field < Sums::used; ++field) hn::StoreU(own.sums[field], D(), running + field * stride + col);
  }
}

template <bool SkipMissing, class T>
void sum_across(const DenseView<T> x, const double* origins, const double* y, ShiftedSums* sums) {
  using Sums = Lanes<Wide, SkipMissing>;
  constexpr std::int64_t together = 8;
  const std::int64_t whole = x.col_stride == 1 ? x.cols / lanes * lanes : 0;
  const std::int64_t stride = (x.cols / lanes + 1) * lanes;
  Array<double> running(Sums::used * stride, 0.0);
  Prefetcher<T, together> ahead(x.data, x.row_stride, together * x.row_stride, x.rows / together, whole);
  std::int64_t row = 0;
  for (; row + together <= x.rows; row += together) {
    const DenseView<T> strip = x.part({row, row + together}, {0, x.cols});
    for (std::int64_t col = 0; col < whole; col += line<T>) {
      ahead.next_line();
      const Range cols{col, std::min(col + line<T>, whole)};
      add_across<Wide, SkipMissing>(strip, {0, together}, cols, origins, y + row, running.data(), stride);
    }
    add_across<Single, SkipMissing>(strip, {0, together}, {whole, x.cols}, origins, y + row, running.data(), stride);
  }
  add_across<Wide, SkipMissing>(x, {row, x.rows}, {0, whole}, origins, y, running.data(), stride);
  add_across<Single, SkipMissing>(x, {row, x.rows}, {whole, x.cols}, origins, y, running.data(), stride);
  for (std::int64_t col = 0; col < x.cols; ++col) {
    for (int field = 0; field < Sums::used; ++field) sums[col].*Sums::fields[field] = running[field * stride + col];
  }
}

template <class T>
void sum(const DenseView<T>& x, const double* origins, const double* y, bool skip_missing, ShiftedSums* sums) {
  if (x.cols == 1 || std::abs(x.row_stride) < std::abs(x.col_stride)) {
    (skip_missing ? sum_down<true, T> : sum_down<false, T>)(x, origins, y, sums);
  } else {
    (skip_missing ? sum_across<true, T> : sum_across<false, T>)(x, origins, y, sums);
  }
}

template <class T>
using Loop = decltype(&sum_columns<T>);

std::tuple<Loop<float>, Loop<double>> loops() { return {sum<float>, sum<double>}; }

}  // namespace
}  // namespace sparsewise::learn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::learn {

HWY_EXPORT(loops);

template <class T>
void sum_columns(const DenseView<T>& x, const double* origins, const double* y, bool skip_missing, ShiftedSums* sums) {
  [[maybe_unused]] static const std::string chosen = instruction_set();
  std::get<decltype(&sum_columns<T>)>(HWY_DYNAMIC_DISPATCH(loops)())(x, origins, y, skip_missing, sums);
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, sum_columns);

}  // namespace sparsewise::learn
#endif
