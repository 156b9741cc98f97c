// How the loops read packs of values, and what they fetch ahead.
#if defined(SPARSEWISE_SPMV_STREAMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_SPMV_STREAMS_INL
#undef SPARSEWISE_SPMV_STREAMS_INL
#else
#define SPARSEWISE_SPMV_STREAMS_INL
#endif

#include "base/complex_pack-inl.hpp"
#include "base/prefetch.hpp"
#include "ops/spmv/slices/layout.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {

using slices::pack_size;
using slices::Values;
using sparsewise::HWY_NAMESPACE::Pack;

// The processor's own prefetching stops at each page, and falls behind while it waits for x.
HWY_INLINE void fetch_ahead(const void* stream) {
  constexpr int bytes = 4096;
  __builtin_prefetch(static_cast<const char*>(stream) + bytes);
}

template <class T>
HWY_INLINE void fetch_pack_ahead(const T* pack) {
  constexpr int line = 64 / sizeof(T);
  for (int lane = 0; lane < pack_width; lane += line) fetch_ahead(pack + lane);
}

template <class X, class Indices>
HWY_INLINE void fetch_step(const X* x, const Indices& indices) {
  for (int lane = 0; lane < pack_width; ++lane) prefetch_at(x, static_cast<std::int64_t>(indices[lane]));
}

template <class V>
HWY_INLINE Pack<V> load_packed(const RealOf<V>* from) {
  if constexpr (ComplexScalar<V>) {
    return Pack<V>::load_parts(from);
  } else {
    return Pack<V>::load(from);
  }
}

/// A place among packs of `V`s that are stored in their turn.
template <class V>
class InTurn {
 public:
  using Value = V;
  static constexpr bool is_coded = false;

  explicit HWY_INLINE InTurn(const RealOf<V>* at) : at_(at) {}
  HWY_INLINE InTurn(const Values<RealOf<V>>& values, const slices::Counts& before)
      : at_(values.gathered.data() + before.gathered / pack_width * pack_size<V>) {}

  HWY_INLINE Pack<V> operator[](std::int64_t pack) const { return load_packed<V>(at_ + pack * pack_size<V>); }
  HWY_INLINE void skip(std::int64_t packs) { at_ += packs * pack_size<V>; }
  HWY_INLINE void fetch_ahead_of(std::int64_t pack) const {
    fetch_pack_ahead(reinterpret_cast<const V*>(at_) + pack * pack_width);
  }

 private:
  const RealOf<V>* at_;
};

/// The same among the codes of packs.
template <class V>
class Coded {
 public:
  using Value = V;
  static constexpr bool is_coded = true;

  HWY_INLINE Coded(const Values<RealOf<V>>& values, const slices::Counts& before)
      : dictionary_(values.dictionary.data()), at_(values.codes.data() + before.values() / pack_width) {}

  HWY_INLINE Pack<V> operator[](std::int64_t pack) const {
    return load_packed<V>(dictionary_ + std::int64_t{at_[pack]} * pack_size<V>);
  }
  HWY_INLINE void skip(std::int64_t packs) { at_ += packs; }
  HWY_INLINE void fetch_ahead_of(std::int64_t /*pack*/) const {}

 private:
  const RealOf<V>* dictionary_;
  const std::uint16_t* at_;
};

}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
