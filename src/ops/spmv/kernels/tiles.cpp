// Coordinates in tiles, after compressed sparse blocks (Buluç and others, 2009). A band of rows keeps
// its part of y in the second-level cache while its entries, sorted coarsely by column, sweep once
// through x. It moves 12 bytes a nonzero in double precision, and wins on large graphs, where
// gathering x would miss the cache on most entries. It declines a matrix with far more tiles than entries.
#include <algorithm>
#include <bit>
#include <numeric>
#include <sparsewise/error.hpp>
#include <vector>

#include "base/memory.hpp"
#include "ops/spmv/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmv/kernels/tiles.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmv/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {
namespace {

// An entry's row and column in its tile share 32 bits.
constexpr int row_bits = 15;
constexpr std::int64_t band_rows = std::int64_t{1} << row_bits;
constexpr std::int64_t tile_cols = std::int64_t{1} << (32 - row_bits);
// Entries are sorted by strips of columns that hold about this many. In a wider strip, entries of one
// row follow each other and wait on y; a narrower one only takes longer to sort.
constexpr std::int64_t entries_per_strip = 8;
constexpr std::int64_t row_cost = 1;

template <class T>
class Tiles final : public PlanOf<T, Tiles<T>> {
 public:
  Tiles(const Matrix<T>& a, const Resources& resources)
      : tiles_per_band_(ceil_div(a.cols, tile_cols)), parts_(resources.threads) {
    const std::int64_t bands = a.rows / band_rows + resources.threads;
    if (bands * tiles_per_band_ > a.nnz() + 65536) throw NotApplicable("its tiles would be nearly empty");
    resources.require(a.nnz() * (sizeof(T) + sizeof(std::uint32_t)) + bands * tiles_per_band_ * sizeof(std::int64_t));
    places_.resize(a.nnz());
    values_.resize(a.nnz());
    for (int part = 0; part < resources.threads; ++part)
      parts_[part].rows = balanced_rows(a, part, resources.threads, row_cost);
    for (Part& part : parts_) part.start = a.row_ptr[part.rows.begin];
    update_values(a);
  }

  void update_values(const Matrix<T>& a) override {
    parallel_for(parts_, [&](Part& part) {
      std::vector<std::int64_t> strips;
      part.tile_ends.resize(ceil_div(part.rows.size(), band_rows) * tiles_per_band_);
      std::int64_t* tile_ends = part.tile_ends.data();
      for (std::int64_t row = part.rows.begin; row < part.rows.end; row += band_rows, tile_ends += tiles_per_band_) {
        pack_band(a, {row, std::min(row + band_rows, part.rows.end)}, strips, tile_ends);
      }
    });
  }

  template <class X>
  void multiply(const Operands<X>& operands) const {
    parallel_for(parts_, [&](const Part& part) { apply_part(part, operands); });
  }

  [[nodiscard]] std::size_t bytes() const override { return bytes_of(places_, values_) + bytes_of_parts(parts_); }

 private:
  struct Part {
    Range rows;
    std::int64_t start = 0;
    std::vector<std::int64_t> tile_ends;

    [[nodiscard]] std::size_t bytes() const { return bytes_of(tile_ends); }
  };

  // A counting sort by strip, within the band's own stretch of the arrays.
  void pack_band(const Matrix<T> a, Range rows, std::vector<std::int64_t>& next, std::int64_t* tile_ends) {
    const std::int64_t count = std::max<std::int64_t>(1, a.row_ptr[rows.end] - a.row_ptr[rows.begin]);
    const auto width =
        static_cast<std::uint64_t>(std::clamp<std::int64_t>(a.cols * entries_per_strip / count, 1, tile_cols));
    const int strip_bits = std::countr_zero(std::bit_floor(width));
    next.assign((a.cols >> strip_bits) + 2, 0);
    next[0] = a.row_ptr[rows.begin];
    for (const Column col : std::span(a.col_idx + next[0], a.col_idx + a.row_ptr[rows.end]))
      ++next[(col >> strip_bits) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (std::int64_t tile = 0; tile < tiles_per_band_; ++tile) {
      tile_ends[tile] = next[std::min((tile + 1) * tile_cols >> strip_bits, std::ssize(next) - 1)];
    }
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const Range entries = a.entries(row);
      for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) {
        const auto col = static_cast<std::uint32_t>(a.col_idx[entry]);
        const std::int64_t slot = next[col >> strip_bits]++;
        places_[slot] = col << row_bits | static_cast<std::uint32_t>(row - rows.begin);
        values_[slot] = a.values[entry];
      }
    }
  }

  template <class X>
  void apply_part(const Part& part, const Operands<X> operands) const {
    const std::uint32_t* places = places_.data();
    const T* values = values_.data();
    const std::int64_t* tile_end = part.tile_ends.data();
    std::int64_t entry = part.start;
    for (std::int64_t row = part.rows.begin; row < part.rows.end; row += band_rows) {
      operands.start({row, std::min(row + band_rows, part.rows.end)});
      const Operands<X> band{operands.x, operands.y + row, operands.alpha, operands.beta};
      for (std::int64_t tile = 0; tile < tiles_per_band_; ++tile) {
        const X* x = operands.x + tile * tile_cols;
#pragma GCC unroll 4
        for (const std::int64_t end = *tile_end++; entry < end; ++entry) {
          band.add(places[entry] % band_rows, values[entry] * x[places[entry] >> row_bits]);
        }
      }
    }
  }

  std::int64_t tiles_per_band_;
  std::vector<Part> parts_;
  Array<std::uint32_t> places_;
  Array<T> values_;
};

Kernel::Builders builders() { return Kernel::of<ValueTypes, Tiles>(); }

}  // namespace
}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmv {

HWY_EXPORT(builders);
Kernel tiles_kernel() {
  return {{"tiles"}, [] { return HWY_DYNAMIC_DISPATCH(builders)(); }};
}

}  // namespace sparsewise::spmv
#endif
