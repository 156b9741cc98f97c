// A fixed number of lanes, in as many vectors as the instruction set needs. Packed formats are
// therefore the same on every machine, and only these few operations vary.
//
// Highway includes this file once for each instruction set, hence the toggling guard.
#if defined(SPARSEWISE_PACK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_PACK_INL
#undef SPARSEWISE_PACK_INL
#else
#define SPARSEWISE_PACK_INL
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "base/padding.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A step's indices, read several at a time, since more loads would limit a gather. With AVX-512, or few lanes, the
/// shifts of words that hold four cost what their fewer loads gain.
template <class Index, int Width = pack_width>
class StepIndices {
 public:
  // Copied all at once, the words would pass through a vector and the stack.
  explicit HWY_INLINE StepIndices(const Index* from) {
    for (int word = 0; word < Width / per_word; ++word, from += per_word)
      std::memcpy(&words_[word], from, sizeof(Word));
  }

  HWY_INLINE std::size_t operator[](int lane) const {
    const Word word = words_[lane / per_word];
    // One instruction, where the general form takes two.
    if (per_word == 4 && lane % 4 == 1) return static_cast<std::uint32_t>(word) >> 16;
    return static_cast<std::make_unsigned_t<Index>>(word >> (lane % per_word * 8 * sizeof(Index)));
  }

 private:
  static constexpr int per_word = HWY_MAX_BYTES < 64 && sizeof(Index) == 2 && Width == 8 ? 4 : 2;
  using Word = hwy::UnsignedFromSize<per_word * sizeof(Index)>;
  Word words_[Width / per_word];
};

template <class T, int Width = pack_width>
class Pack {
 public:
  static HWY_INLINE Pack all(T value) {
    Pack pack;
    for (int i = 0; i < count; ++i) pack.vectors_[i] = hn::Set(Tag(), value);
    return pack;
  }

  static HWY_INLINE Pack zero() { return all(0); }

  static HWY_INLINE Pack load(const T* from) {
    Pack pack;
    for (int i = 0; i < count; ++i) pack.vectors_[i] = hn::LoadU(Tag(), from + i * lanes);
    return pack;
  }

  /// Lane i is `base[index[i]]`. Scalar loads beat the gather instructions of AMD processors, and
  /// of Intel ones with the Downfall microcode.
  template <class Indices>
  static HWY_INLINE Pack gather(const T* base, const Indices& index) {
    Pack pack;
    for (int i = 0; i < count; ++i) {
      pack.vectors_[i] = gather_vector(base, index, i * lanes, std::make_integer_sequence<int, lanes>());
    }
    return pack;
  }

  HWY_INLINE void store(T* to) const {
    for (int i = 0; i < count; ++i) hn::StoreU(vectors_[i], Tag(), to + i * lanes);
  }

  /// Stores past the caches, to whole cache lines. `hwy::FlushStream` must follow the last.
  HWY_INLINE void stream(T* to) const {
    for (int i = 0; i < count; ++i) hn::Stream(vectors_[i], Tag(), to + i * lanes);
  }

  /// Zeroes the lanes whose bits are set.
  HWY_INLINE void clear(unsigned bits) {
    for (int i = 0; i < count; ++i) {
      const std::uint8_t mask[8] = {static_cast<std::uint8_t>(bits >> (i * lanes))};
      vectors_[i] = hn::IfThenZeroElse(hn::LoadMaskBits(Tag(), mask), vectors_[i]);
    }
  }

  HWY_INLINE void add(const Pack& other) {
    for (int i = 0; i < count; ++i) vectors_[i] = hn::Add(vectors_[i], other.vectors_[i]);
  }

  HWY_INLINE void scale(const Pack& factor) {
    for (int i = 0; i < count; ++i) vectors_[i] = hn::Mul(vectors_[i], factor.vectors_[i]);
  }

  HWY_INLINE void add_product(const Pack& values, const Pack& x) {
    for (int i = 0; i < count; ++i) vectors_[i] = hn::MulAdd(values.vectors_[i], x.vectors_[i], vectors_[i]);
  }

  /// A copy with zeros in the lanes where `values` is `padding`.
  [[nodiscard]] HWY_INLINE Pack without_padding(const Pack& values) const {
    const hn::RebindToUnsigned<Tag> bits;
    const auto mark = hn::BitCast(bits, hn::Set(Tag(), padding<T>));
    Pack pack;
    for (int i = 0; i < count; ++i) {
      const auto padded = hn::RebindMask(Tag(), hn::Eq(hn::BitCast(bits, values.vectors_[i]), mark));
      pack.vectors_[i] = hn::IfThenZeroElse(padded, vectors_[i]);
    }
    return pack;
  }

  HWY_INLINE void add_padded_product(const Pack& values, const Pack& x) {
    add_product(values, x.without_padding(values));
  }

  [[nodiscard]] HWY_INLINE bool has_nan() const {
    auto found = hn::IsNaN(vectors_[0]);
    for (int i = 1; i < count; ++i) found = hn::Or(found, hn::IsNaN(vectors_[i]));
    return !hn::AllFalse(Tag(), found);
  }

  [[nodiscard]] HWY_INLINE T sum() const {
    Vector total = vectors_[0];
    for (int i = 1; i < count; ++i) total = hn::Add(total, vectors_[i]);
    return hn::GetLane(hn::SumOfLanes(Tag(), total));
  }

 private:
  template <class, int>
  friend class Pack;  // complex_pack-inl.hpp

  using Tag = hn::CappedTag<T, Width>;
  using Vector = hn::Vec<Tag>;
  static constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag()));
  static constexpr int count = Width / lanes;

  template <class Indices, int... Lane>
  static HWY_INLINE Vector gather_vector(const T* base, const Indices& index, int first,
                                         std::integer_sequence<int, Lane...> /*lanes*/) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
    const T values[] = {base[index[first + Lane]]...};
    return hn::LoadU(Tag(), values);
#else
    if constexpr (sizeof(Vector) == 64 && lanes == 8) return gather_by_broadcasts(base, index, first);
    // Built as the compiler's own vector type, the lanes are loaded straight into a register.
    return Vector{decltype(Vector::raw){base[index[first + Lane]]...}};
#endif
  }

  // With AVX-512 a masked broadcast takes one instruction and no shuffle, so more loads fit in flight when they miss
  // the first cache. The halves share their masks, and do not wait for each other.
  template <class Indices>
  static HWY_INLINE Vector gather_by_broadcasts(const T* base, const Indices& index, int first) {
    constexpr int half = lanes / 2;
    Vector lower = hn::Set(Tag(), base[index[first]]);
    Vector upper = hn::Set(Tag(), base[index[first + half]]);
    for (int lane = 1; lane < half; ++lane) {
      const std::uint8_t bits[8] = {static_cast<std::uint8_t>((1 | 1 << half) << lane)};
      const auto mask = hn::LoadMaskBits(Tag(), bits);
      lower = hn::IfThenElse(mask, hn::Set(Tag(), base[index[first + lane]]), lower);
      upper = hn::IfThenElse(mask, hn::Set(Tag(), base[index[first + half + lane]]), upper);
    }
    return hn::IfThenElse(hn::FirstN(Tag(), half), lower, upper);
  }

  Vector vectors_[count];
};

}  // namespace sparsewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
