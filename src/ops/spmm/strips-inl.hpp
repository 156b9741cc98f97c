// The steps that the loops over a strip share.
//
// A row of a strip lies in `Count` vectors of `Lanes`. The last one ends where the row does, so it may overlap the one
// before. Any width then takes one pass over the entries, with no mask and no access beyond the row.
#if defined(SPARSEWISE_SPMM_STRIPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_SPMM_STRIPS_INL
#undef SPARSEWISE_SPMM_STRIPS_INL
#else
#define SPARSEWISE_SPMM_STRIPS_INL
#endif

#include <hwy/highway.h>

#include "base/prefetch.hpp"
#include "ops/spmm/windows.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr int vector_lanes = static_cast<int>(hn::MaxLanes(hn::ScalableTag<RealOf<T>>()));

/// The widest strip whose sums fit into so many vectors.
template <class T>
constexpr int lanes_for_sums(int vectors) {
  return std::max(vectors / lanes_of<T> * vector_lanes<T>, lanes_of<T>);
}

/// The sums of one row of a strip, for a matrix of T.
///
/// The real and the imaginary parts of complex entries each have sums of their own, which meet when the row is written.
/// So X is loaded as it lies, and an entry costs no shuffle.
template <class T, int Lanes, int Count>
class RowSums {
  using Real = RealOf<T>;
  using Tag = hn::CappedTag<Real, Lanes>;

 public:
  struct Row {
    hn::Vec<Tag> vectors[Count];
  };

  static constexpr int vectors = Count * lanes_of<T>;
  static constexpr int bytes = Lanes * Count * static_cast<int>(sizeof(Real));
  static constexpr int lines = static_cast<int>(ceil_div(bytes, cache_line));

  static HWY_INLINE Row load(const Strip<Real>& strip, Column row) {
    return load_at(strip, strip.x + row * strip.x_stride);
  }

  /// For narrower rows, the processor looks far enough ahead by itself.
  static HWY_INLINE bool fetches(const Strip<Real>& strip) { return bytes >= cache_line && strip.far; }

  static HWY_INLINE void fetch(const Strip<Real>& strip, Column row) {
    const Real* x = strip.x + row * strip.x_stride;
    constexpr int line_lanes = cache_line / sizeof(Real);
    for (int line = 0; line < lines; ++line) prefetch(x + line * line_lanes);
    prefetch(x + strip.width - 1);  // Few blocks start at a line.
  }

  HWY_INLINE void clear() {
    for (auto& sum : sums_) sum = hn::Zero(Tag());
  }

  HWY_INLINE void add_product(const T& value, const Row& x) {
    for (int part = 0; part < lanes_of<T>; ++part) {
      const auto factor = hn::Set(Tag(), as_lanes(&value)[part]);
      for (int k = 0; k < Count; ++k)
        sums_[part * Count + k] = hn::MulAdd(factor, x.vectors[k], sums_[part * Count + k]);
    }
  }

  HWY_INLINE void add(const RowSums& other) {
    for (int k = 0; k < vectors; ++k) sums_[k] = hn::Add(sums_[k], other.sums_[k]);
  }

  /// Finishes a row, counted from the window's first.
  HWY_INLINE void write(const Strip<Real>& strip, std::int64_t row) const {
    Real* y = strip.y + row * strip.y_stride;
    Row result;
    for (int k = 0; k < Count; ++k) result.vectors[k] = hn::Mul(total(k), hn::Set(Tag(), strip.alpha));
    if constexpr (bytes % cache_line == 0) {
      if (strip.stream) {
        for (int k = 0; k < Count; ++k) hn::Stream(result.vectors[k], Tag(), y + k * Lanes);
        return;
      }
    }
    if (strip.beta != 0) {
      const Row old = load_at(strip, y);
      for (int k = 0; k < Count; ++k) {
        result.vectors[k] = hn::MulAdd(hn::Set(Tag(), strip.beta), old.vectors[k], result.vectors[k]);
      }
    }
    for (int k = 0; k < Count; ++k) hn::StoreU(result.vectors[k], Tag(), y + offset(strip, k));
  }

 private:
  static HWY_INLINE std::int64_t offset(const Strip<Real>& strip, int k) {
    return Count > 1 && k + 1 == Count ? strip.width - Lanes : k * Lanes;
  }

  static HWY_INLINE Row load_at(const Strip<Real>& strip, const Real* from) {
    Row row;
    for (int k = 0; k < Count; ++k) row.vectors[k] = hn::LoadU(Tag(), from + offset(strip, k));
    return row;
  }

  [[nodiscard]] HWY_INLINE hn::Vec<Tag> total(int k) const {
    if constexpr (RealScalar<T>) {
      return sums_[k];
    } else if constexpr (Lanes == 1) {
      return k % 2 == 0 ? hn::Sub(sums_[k], sums_[Count + k + 1]) : hn::Add(sums_[k], sums_[Count + k - 1]);
    } else {
      const auto signs = hn::OddEven(hn::Set(Tag(), Real{1}), hn::Set(Tag(), Real{-1}));
      return hn::MulAdd(hn::Reverse2(Tag(), sums_[Count + k]), signs, sums_[k]);
    }
  }

  hn::Vec<Tag> sums_[vectors];
};

/// Calls `loop.template operator()<Sums>()` with the `RowSums` for a width of up to `Widest`.
template <class T, int Widest, int Lanes = vector_lanes<T>, int Count = Widest / Lanes, class Loop>
HWY_INLINE void with_sums(std::int64_t width, const Loop& loop) {
  constexpr int step = std::max(lanes_of<T> / Lanes, 1);
  if constexpr (Count > step) {
    if (width <= (Count - step) * Lanes) return with_sums<T, Widest, Lanes, Count - step>(width, loop);
  } else if constexpr (Lanes > lanes_of<T>) {
    if (width < Lanes) return with_sums < T, Widest, Lanes / 2, Lanes / 2 == lanes_of<T> ? 1 : 2 > (width, loop);
  }
  loop.template operator()<RowSums<T, Lanes, Count>>();
}

}  // namespace sparsewise::spmm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
