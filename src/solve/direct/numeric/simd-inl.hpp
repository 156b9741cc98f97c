// The vector operations of the dense loops, on real values or on complex ones with their parts side by side.
#if defined(SPARSEWISE_DIRECT_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_DIRECT_SIMD_INL
#undef SPARSEWISE_DIRECT_SIMD_INL
#else
#define SPARSEWISE_DIRECT_SIMD_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "solve/direct/numeric/strips.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::solvers::direct::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR

namespace hn = hwy::HWY_NAMESPACE;

template <class F>
class Simd {
  using Real = RealOf<F>;
  using Tag = hn::ScalableTag<Real>;
  using IndexTag = hn::RebindToSigned<Tag>;
  static constexpr Tag tag{};
  static constexpr IndexTag index_tag{};
  static constexpr int parts = parts_of<F>;

 public:
  using Vector = hn::Vec<Tag>;
  static constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag())) / parts;

  /// Products with the real and the imaginary parts of the factors add up apart, which keeps shuffles out of the loops.
  struct Sum {
    Vector by_part[parts];
  };

  /// Moves some lanes of a vector, and clears the others.
  class Routes {
   public:
    HWY_INLINE Routes() : sources_(hn::Set(index_tag, -1)) {}

    HWY_INLINE void add(int from, int to) {
      const auto moved = hn::Add(hn::Iota(index_tag, 0), hn::Set(index_tag, (from - to) * parts));
      sources_ = hn::IfThenElse(is_lane(to), moved, sources_);
    }

    [[nodiscard]] HWY_INLINE Vector apply(Vector v) const {
      const auto unused = hn::Lt(sources_, hn::Zero(index_tag));
      const auto table = hn::IndicesFromVec(tag, hn::IfThenZeroElse(unused, sources_));
      return hn::IfThenZeroElse(hn::RebindMask(tag, unused), hn::TableLookupLanes(v, table));
    }

   private:
    hn::Vec<IndexTag> sources_;
  };

  static HWY_INLINE Vector zero() { return hn::Zero(tag); }
  static HWY_INLINE Vector load(const F* from) { return hn::Load(tag, reinterpret_cast<const Real*>(from)); }
  static HWY_INLINE void store(Vector v, F* to) { hn::Store(v, tag, reinterpret_cast<Real*>(to)); }
  static HWY_INLINE Vector add(Vector a, Vector b) { return hn::Add(a, b); }

  static HWY_INLINE Sum start(Vector v) {
    Sum sum;
    for (int part = 0; part < parts; ++part) sum.by_part[part] = part == 0 ? v : zero();
    return sum;
  }

  static HWY_INLINE void subtract(Sum& sum, Vector v, const F& factor) {
    for (int part = 0; part < parts; ++part) {
      const Vector all = hn::Set(tag, reinterpret_cast<const Real*>(&factor)[part]);
      sum.by_part[part] = hn::NegMulAdd(v, all, sum.by_part[part]);
    }
  }

  static HWY_INLINE Vector total(const Sum& sum) {
    if constexpr (parts == 2) return hn::Add(sum.by_part[0], times_i(sum.by_part[1]));
    return sum.by_part[0];
  }

  static HWY_INLINE Vector times(Vector v, F factor) {
    const Vector by_real = hn::Mul(v, hn::Set(tag, std::real(factor)));
    if constexpr (parts == 2) return hn::MulAdd(times_i(v), hn::Set(tag, std::imag(factor)), by_real);
    return by_real;
  }

  /// sum + a b, lane by lane.
  static HWY_INLINE Vector add_product(Vector sum, Vector a, Vector b) {
    if constexpr (parts == 2) return hn::MulAdd(times_i(a), hn::DupOdd(b), hn::MulAdd(a, hn::DupEven(b), sum));
    return hn::MulAdd(a, b, sum);
  }

  static HWY_INLINE F sum_of_lanes(Vector v) {
    if constexpr (parts == 2) {
      return {sum_of_reals(hn::OddEven(zero(), v)), sum_of_reals(hn::OddEven(v, zero()))};
    } else {
      return sum_of_reals(v);
    }
  }

  /// These two find the `largest_part` of many values.
  static HWY_INLINE Vector larger(Vector largest, Vector v) { return hn::Max(largest, hn::Abs(v)); }
  static HWY_INLINE Real largest_of_lanes(Vector largest) { return hn::GetLane(hn::MaxOfLanes(tag, largest)); }

  static HWY_INLINE Vector without_first(Vector v, int count) {
    return hn::IfThenZeroElse(hn::FirstN(tag, count * parts), v);
  }

  /// Unchanged if there is no such lane.
  static HWY_INLINE Vector with_lane(Vector v, int lane, F value) {
    Vector all = hn::Set(tag, std::real(value));
    if constexpr (parts == 2) all = hn::OddEven(hn::Set(tag, std::imag(value)), all);
    return hn::IfThenElse(hn::RebindMask(tag, is_lane(lane)), all, v);
  }

 private:
  static HWY_INLINE hn::Mask<IndexTag> is_lane(int lane) {
    return hn::Eq(hn::ShiftRight<parts - 1>(hn::Iota(index_tag, 0)), hn::Set(index_tag, lane));
  }

  static HWY_INLINE Vector times_i(Vector v) {
    const Vector swapped = hn::Reverse2(tag, v);
    return hn::OddEven(swapped, hn::Neg(swapped));
  }

  static HWY_INLINE Real sum_of_reals(Vector v) { return hn::GetLane(hn::SumOfLanes(tag, v)); }
};

#else

/// Highway's vectors have one real lane here, which cannot hold a complex value.
template <class F>
struct Simd {
  using Vector = F;
  using Sum = F;
  static constexpr int lanes = 1;

  struct Routes {
    void add(int /*from*/, int /*to*/) {}
    [[nodiscard]] F apply(F v) const { return v; }
  };

  static F zero() { return 0; }
  static F load(const F* from) { return *from; }
  static void store(F v, F* to) { *to = v; }
  static F add(F a, F b) { return a + b; }
  static F start(F v) { return v; }
  static void subtract(F& sum, F v, F factor) { sum -= v * factor; }
  static F total(F sum) { return sum; }
  static F times(F v, F factor) { return v * factor; }
  static F add_product(F sum, F a, F b) { return sum + a * b; }
  static F sum_of_lanes(F v) { return v; }
  static F larger(F largest, F v) { return std::max(std::real(largest), largest_part(v)); }
  static RealOf<F> largest_of_lanes(F largest) { return std::real(largest); }
  static F without_first(F v, int count) { return count > 0 ? zero() : v; }
  static F with_lane(F v, int lane, F value) { return lane == 0 ? value : v; }
};

#endif

}  // namespace sparsewise::solvers::direct::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
