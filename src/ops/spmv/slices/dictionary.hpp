#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <sparsewise/array.hpp>
#include <vector>

namespace sparsewise::spmv::slices {

/// Fletcher's two sums in each of four lanes, which takes only additions. A pack is a whole number of such rounds.
inline std::uint64_t hash_of_packs(std::span<const std::byte> bytes) {
  using Round = std::array<std::uint64_t, 4>;
  Round sums{};
  Round sums_of_sums{};
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Round)) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[at + lane * sizeof word], sizeof word);
      sums_of_sums[lane] += sums[lane] += word;
    }
  }
  constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
  std::uint64_t mixed = 0;
  for (std::size_t lane = 0; lane < sums.size(); ++lane) {
    const std::uint64_t both = sums[lane] ^ std::rotr(sums_of_sums[lane], 29);
    mixed += (both ^ (both >> 32)) * (golden * (2 * lane + 1));
  }
  return (mixed ^ (mixed >> 29)) * golden;
}

/// Recognises slices whose values have been packed before, bit for bit. A stencil with constant
/// coefficients has a few dozen different slices, which then stay in the cache however large it is.
template <class T>
class SliceDictionary {
 public:
  /// An earlier copy of `slice`, or `slice` itself, which must then stay where it is.
  const T* find_or_add(std::span<const T> slice) {
    if (credit_ < 0) return slice.data();
    std::span<const T>& known = table_[hash_of_packs(std::as_bytes(slice)) >> (64 - table_bits)];
    const bool found = known.size() == slice.size() && std::memcmp(known.data(), slice.data(), slice.size_bytes()) == 0;
    if (!found) known = slice;
    credit_ += found ? 1 : -1;
    return known.data();
  }

 private:
  static constexpr int table_bits = 9;

  std::array<std::span<const T>, 1 << table_bits> table_{};
  // Looking stops for good once misses have outnumbered hits by this many.
  std::int64_t credit_ = 256;
};

/// Numbers the different packs, of `Size` numbers each. A Hamiltonian's few couplings make a few hundred, and
/// looking one up is a plain load, where a code for each value would take a gather.
template <class T, std::size_t Size>
class PackDictionary {
 public:
  explicit PackDictionary(std::int64_t packs)
      : most_codes_(std::min(packs / least_uses, most_packs)),
        table_(std::bit_ceil(static_cast<std::size_t>(2 * most_codes_ + 2)), unused) {
    packs_.reserve(most_codes_ * Size);
  }

  /// Empty once the packs have proved too varied.
  std::optional<std::uint16_t> code_of(std::span<const T, Size> pack) {
    for (std::size_t place = hash_of_packs(std::as_bytes(pack)) >> 32;; ++place) {
      std::uint16_t& code = table_[place & (table_.size() - 1)];
      if (code == unused) {
        if (--credit_ < 0 || packs_.size() == most_codes_ * Size) return std::nullopt;
        code = static_cast<std::uint16_t>(packs_.size() / Size);
        packs_.insert(packs_.end(), pack.begin(), pack.end());
        return code;
      }
      const auto known = std::as_bytes(std::span(&packs_[code * Size], pack.size()));
      if (std::memcmp(known.data(), std::as_bytes(pack).data(), known.size()) != 0) continue;
      ++credit_;
      return code;
    }
  }

  /// In the order of their codes.
  [[nodiscard]] Array<T> packs() const { return packs_; }

 private:
  // They must stay in the second-level cache.
  static constexpr std::int64_t most_packs = 4096;
  static constexpr std::int64_t least_uses = 4;
  static constexpr std::uint16_t unused = 0xffff;

  std::int64_t most_codes_;
  std::vector<std::uint16_t> table_;
  Array<T> packs_;
  std::int64_t credit_ = 256;  // Hits less misses, so that values that never repeat are soon given up.
};

}  // namespace sparsewise::spmv::slices
