// Coordinates in tiles, after compressed sparse blocks (Buluç and others, 2009). A band of rows keeps
// its part of y in the second-level cache while its entries, sorted coarsely by column, sweep once
// through x. It moves 12 bytes a nonzero in double precision, or 4 if all values are equal, and wins on large graphs,
// where gathering x would miss the cache on most entries. It declines a matrix with far more tiles than entries.
#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <sparsewise/error.hpp>
#include <vector>

#include "base/cache.hpp"
#include "base/memory.hpp"
#include "base/padding.hpp"
#include "base/prefetch.hpp"
#include "ops/spmv/fetch_trials.hpp"
#include "ops/spmv/kernel.hpp"
#include "ops/spmv/sweeps.hpp"

namespace sparsewise::spmv {
namespace {

// An entry's row and column in its tile share 32 bits.
constexpr int row_bits = 17;
constexpr std::int64_t most_band_rows = std::int64_t{1} << row_bits;
constexpr std::int64_t tile_cols = std::int64_t{1} << (32 - row_bits);
// Entries are sorted by strips of columns that hold about this many. In a wider strip, entries of one
// row follow each other and wait on y; a narrower one only takes longer to sort.
constexpr std::int64_t entries_per_strip = 64;
constexpr std::int64_t row_cost = 1;
// In entries. The sweep through x has too many gaps for the processor to follow it.
constexpr std::int64_t x_distance = 256;
constexpr std::int64_t stream_distance = 768;

// Each band reads most of x again, so it is as tall as the cache allows, and taller if x then comes from memory.
std::int64_t tallest_band(std::size_t element_bytes, std::int64_t cols, int threads) {
  if (cols * element_bytes > cached_bytes(threads)) return most_band_rows;
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(second_level_bytes() / element_bytes), most_band_rows / 8,
                                  most_band_rows);
}

template <class T>
bool has_one_value(const Matrix<T>& a) {
  // Bits are compared, which tells zeros of either sign apart and takes no NaN for a difference.
  return a.nnz() > pack_width && std::memcmp(a.values, a.values + 1, (a.nnz() - 1) * sizeof(T)) == 0;
}

template <class T>
class Tiles final : public PlanOf<T, Tiles<T>> {
 public:
  Tiles(const Matrix<T>& a, const Resources& resources)
      : tiles_per_band_(ceil_div(a.cols, tile_cols)), parts_(resources.threads) {
    const std::int64_t tallest = tallest_band(sizeof(T), a.cols, resources.threads);
    const std::int64_t bands = a.rows / tallest + resources.threads;
    if (bands * tiles_per_band_ > a.nnz() + 65536) throw NotApplicable("its tiles would be nearly empty");
    resources.require(a.nnz() * sizeof(T) + (a.nnz() + x_distance) * sizeof(std::uint32_t) + bytes_of(parts_) +
                      (bands * tiles_per_band_ + resources.threads) * sizeof(std::int64_t));
    places_.resize(a.nnz() + x_distance);
    std::fill(places_.end() - x_distance, places_.end(), 0);
    for (int index = 0; index < resources.threads; ++index) {
      Part& part = parts_[index];
      part.rows = balanced_rows(a, index, resources.threads, row_cost);
      part.bands = static_cast<int>(ceil_div(part.rows.size(), tallest));
      part.tile_starts.resize(part.bands * tiles_per_band_ + 1, a.row_ptr[part.rows.end]);
    }
    update_values(a);
    trials_.allow(Fetch::streams, Fetch::streams_and_x);
  }

  void update_values(const Matrix<T>& a) override {
    const bool one_value = has_one_value(a);
    if (one_value) {
      values_ = Array<T>(pack_width, a.values[0]);
    } else if (std::ssize(values_) != a.nnz()) {
      values_ = Array<T>(a.nnz());
    }
    value_step_ = one_value ? 0 : 1;
    parallel_for(parts_, [&](Part& part) {
      std::vector<std::int64_t> strips;
      for (int band = 0; band < part.bands; ++band) {
        pack_band(a, part.rows_of(band), strips, part.tile_starts.data() + band * tiles_per_band_);
      }
    });
  }

  template <class X>
  void multiply(const Operands<X>& operands) const {
    trials_.run([&](Fetch fetch) {
      parallel_for(parts_, [&, backward = sweeps_.next_is_backward()](const Part& part) {
        for (int turn = 0; turn < part.bands; ++turn)
          apply_band(part, in_turn(turn, part.bands, backward), operands, fetch);
      });
    });
  }

  [[nodiscard]] std::size_t bytes() const override { return bytes_of(places_, values_) + bytes_of_parts(parts_); }

 private:
  struct Part {
    Range rows;
    int bands = 0;
    std::vector<std::int64_t> tile_starts;

    [[nodiscard]] Range rows_of(int band) const {
      const Range own = share(rows.size(), band, bands);
      return {rows.begin + own.begin, rows.begin + own.end};
    }
    [[nodiscard]] std::size_t bytes() const { return bytes_of(tile_starts); }
  };

  // A counting sort by strip, within the band's own stretch of the arrays.
  void pack_band(const Matrix<T> a, Range rows, std::vector<std::int64_t>& next, std::int64_t* tile_starts) {
    const std::int64_t count = std::max<std::int64_t>(1, a.row_ptr[rows.end] - a.row_ptr[rows.begin]);
    const auto width =
        static_cast<std::uint64_t>(std::clamp<std::int64_t>(a.cols * entries_per_strip / count, 1, tile_cols));
    const int strip_bits = std::countr_zero(std::bit_floor(width));
    next.assign((a.cols >> strip_bits) + 2, 0);
    next[0] = a.row_ptr[rows.begin];
    for (const Column col : std::span(a.col_idx + next[0], a.col_idx + a.row_ptr[rows.end]))
      ++next[(col >> strip_bits) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (std::int64_t tile = 0; tile < tiles_per_band_; ++tile)
      tile_starts[tile] = next[tile * tile_cols >> strip_bits];
    const bool has_values = value_step_ > 0;
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const Range entries = a.entries(row);
      for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) {
        const auto col = static_cast<std::uint32_t>(a.col_idx[entry]);
        const std::int64_t slot = next[col >> strip_bits]++;
        places_[slot] = col << row_bits | static_cast<std::uint32_t>(row - rows.begin);
        if (has_values) values_[slot] = a.values[entry];
      }
    }
  }

  template <class X>
  void apply_band(const Part& part, int band, const Operands<X>& operands, Fetch fetch) const {
    const Range rows = part.rows_of(band);
    operands.start(rows);
    const std::int64_t* starts = part.tile_starts.data() + band * tiles_per_band_;
    for (std::int64_t tile = 0; tile < tiles_per_band_; ++tile) {
      const Operands<X> own{operands.x + tile * tile_cols, operands.y + rows.begin, operands.alpha, operands.beta};
      if (fetch != Fetch::streams_and_x) {
        apply_entries<false>({starts[tile], starts[tile + 1]}, own, 0);
        continue;
      }
      // The last entries of a tile fetch for the first of the next.
      const std::int64_t turn = std::max(starts[tile], starts[tile + 1] - x_distance);
      apply_entries<true>({starts[tile], turn}, own, 0);
      apply_entries<true>({turn, starts[tile + 1]}, own, tile_cols);
    }
  }

  template <bool FetchesX, class X>
  [[gnu::noinline]] void apply_entries(Range entries, const Operands<X> tile, std::int64_t first_fetched) const {
    const std::int64_t value_step = value_step_;
    const std::uint32_t* places = places_.data() + entries.begin;
    const T* values = values_.data() + entries.begin * value_step;
    const auto add = [&](std::int64_t k) {
      if constexpr (FetchesX) prefetch_at(tile.x, first_fetched + (places[k + x_distance] >> row_bits));
      tile.add(places[k] % most_band_rows, values[k] * tile.x[places[k] >> row_bits]);
    };
    std::int64_t left = entries.size();
    for (; left >= pack_width; left -= pack_width, places += pack_width, values += pack_width * value_step) {
      prefetch_at(places, stream_distance);
      for (int k = 0; k < pack_width; k += 64 / sizeof(T)) prefetch_at(values, stream_distance + k);
#pragma GCC unroll 8
      for (int k = 0; k < pack_width; ++k) add(k);
    }
    for (std::int64_t k = 0; k < left; ++k) add(k);
  }

  std::int64_t tiles_per_band_;
  std::vector<Part> parts_;
  Array<std::uint32_t> places_;
  Array<T> values_;
  std::int64_t value_step_ = 1;  // Or 0, if `values_` is one pack of the only value.
  Sweeps sweeps_;
  FetchTrials trials_;
};

}  // namespace

Kernel tiles_kernel() { return {{"tiles"}, Kernel::of<ValueTypes, Tiles>}; }

}  // namespace sparsewise::spmv
