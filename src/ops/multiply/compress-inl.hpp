// Highway 1.0's `Compress` copies a table of up to 2 kB to the stack on each call when GCC compiles it, and its
// `CompressStore` takes hundreds of cycles on Zen 4.
#if defined(SPARSEWISE_MULTIPLY_COMPRESS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_MULTIPLY_COMPRESS_INL
#undef SPARSEWISE_MULTIPLY_COMPRESS_INL
#else
#define SPARSEWISE_MULTIPLY_COMPRESS_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace sparsewise::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// For each mask, the lanes that it has set.
template <class Lane, std::size_t Lanes>
inline constexpr auto lanes_of_masks = [] {
  std::array<std::array<Lane, Lanes>, std::size_t{1} << Lanes> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    for (std::size_t lane = 0, count = 0; lane < Lanes; ++lane) {
      if ((mask >> lane & 1) != 0) table[mask][count++] = static_cast<Lane>(lane);
    }
  }
  return table;
}();

/// Moves the lanes that `mask` has set to the front of a whole vector of `double` or `std::int32_t`.
template <class Tag>
HWY_INLINE hn::Vec<Tag> compress([[maybe_unused]] Tag tag, hn::Vec<Tag> lanes, hn::Mask<Tag> mask) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if constexpr (std::is_same_v<hn::TFromD<Tag>, double>) {
    return {_mm512_mask_compress_pd(lanes.raw, mask.raw, lanes.raw)};
  } else {
    return {_mm512_mask_compress_epi32(lanes.raw, mask.raw, lanes.raw)};
  }
#else
  std::uint8_t bits[8];
  hn::StoreMaskBits(tag, mask, bits);
  const auto& order = lanes_of_masks<hwy::MakeSigned<hn::TFromD<Tag> >, hn::MaxLanes(Tag())>[bits[0]];
  return hn::TableLookupLanes(lanes, hn::SetTableIndices(tag, order.data()));
#endif
}

}  // namespace sparsewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
