// CSR5 (Liu and Vinter, 2015). The nonzeros are cut into tiles of omega x sigma with no regard for
// row ends, and each tile is transposed so that a lane owns sigma consecutive entries. It moves
// about 12.5 bytes a nonzero in double precision, with no padding and perfect balance, so it suits
// very uneven rows. It declines only for want of memory.
//
// The tile is the authors' shape for AVX-512, 8 x 12, on every instruction set.
#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "base/memory.hpp"
#include "ops/spmv/entry_shares.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmv/kernels/csr5.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmv/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {
namespace {

constexpr int omega = pack_width;
constexpr int sigma = 12;
constexpr std::int64_t tile_size = std::int64_t{omega} * sigma;

// A tile's first entry counts as the start of a segment; every other segment starts a row.
struct Tile {
  Column first_row = 0;
  // If the tile spans empty rows, where the list of its segments' real rows begins.
  std::int64_t row_list = -1;
  std::array<std::uint8_t, sigma> starts{};         // For each step, a bit for each lane whose entry starts a segment.
  std::array<std::uint8_t, omega> first_segment{};  // For each lane, how many segments start in the lanes before it.
  std::array<std::uint8_t, omega> open_lanes{};     // For each lane, how many lanes after it start none.
};

// `rows` has the row of each segment.
Tile describe_tile(const Pattern& a, std::int64_t first_entry, const std::vector<Column>& rows) {
  Tile tile{.first_row = rows.front()};
  std::array<std::uint8_t, omega> segments{};
  for (const Column row : rows) {
    const std::int64_t position = std::max<std::int64_t>(a.row_ptr[row] - first_entry, 0);
    tile.starts[position % sigma] |= 1U << (position / sigma);
    ++segments[position / sigma];
  }
  for (int lane = 1; lane < omega; ++lane) tile.first_segment[lane] = tile.first_segment[lane - 1] + segments[lane - 1];
  for (int lane = omega - 2; lane >= 0; --lane) {
    tile.open_lanes[lane] = segments[lane + 1] == 0 ? tile.open_lanes[lane + 1] + 1 : 0;
  }
  return tile;
}

// Transposes whole tiles, and leaves the tail as it is.
template <class Item>
void copy_transposed(const Item* from, Range entries, Item* to) {
  std::int64_t first = entries.begin;
  for (; first + tile_size <= entries.end; first += tile_size) {
    for (std::int64_t lane = 0; lane < omega; ++lane) {
      for (std::int64_t step = 0; step < sigma; ++step)
        to[first + step * omega + lane] = from[first + lane * sigma + step];
    }
  }
  std::copy(from + first, from + entries.end, to + first);
}

template <class T>
class Csr5 final : public PlanOf<T, Csr5<T>> {
 public:
  Csr5(const Matrix<T>& a, const Resources& resources)
      : a_(a), shares_(share_entries(a, resources.threads, tile_size)), parts_(resources.threads) {
    const std::size_t entry_bytes = a.nnz() * (sizeof(T) + sizeof(Column));
    resources.require(entry_bytes + a.nnz() / tile_size * sizeof(Tile));
    parallel_for(resources.threads, [&](int part) { describe_tiles(shares_[part], parts_[part]); });
    resources.require(entry_bytes + bytes());
    col_.resize(a.nnz());
    values_.resize(a.nnz());
    parallel_for(shares_, [&](const EntryShare& own) { copy_transposed(a.col_idx, own.entries, col_.data()); });
    update_values(a);
  }

  void update_values(const Matrix<T>& a) override {
    parallel_for(shares_, [&](const EntryShare& own) { copy_transposed(a.values, own.entries, values_.data()); });
  }

  template <class X>
  void multiply(const Operands<X>& operands) const {
    apply_shares(shares_, operands, [&](int part) { return apply_share(shares_[part], parts_[part], operands); });
  }

  [[nodiscard]] std::size_t bytes() const override { return bytes_of(col_, values_) + bytes_of_parts(parts_); }

 private:
  struct Part {
    std::vector<Tile> tiles;
    std::vector<Column> row_lists;

    [[nodiscard]] std::size_t bytes() const { return bytes_of(tiles, row_lists); }
  };

  void describe_tiles(const EntryShare& own, Part& part) const {
    part.tiles.reserve(own.entries.size() / tile_size);
    std::vector<Column> rows;
    std::int64_t row = a_.row_of(own.entries.begin);
    for (std::int64_t first = own.entries.begin; first + tile_size <= own.entries.end; first += tile_size) {
      rows.clear();
      for (std::int64_t entry = first; entry < first + tile_size; entry = a_.row_ptr[row + 1]) {
        while (a_.row_ptr[row + 1] <= entry) ++row;
        rows.push_back(static_cast<Column>(row));
      }
      Tile& tile = part.tiles.emplace_back(describe_tile(a_, first, rows));
      if (rows.back() - rows.front() + 1 == std::ssize(rows)) continue;
      tile.row_list = std::ssize(part.row_lists);
      part.row_lists.insert(part.row_lists.end(), rows.begin(), rows.end());
    }
  }

  template <class X>
  [[nodiscard]] X apply_share(const EntryShare& own, const Part& part, const Operands<X> operands) const {
    X carry = 0;
    const auto add = [&](std::int64_t row, X sum) {
      row < own.rows.begin ? void(carry += sum) : operands.add(row, sum);
    };
    operands.start(own.rows);
    std::int64_t entry = own.entries.begin;
    for (const Tile& tile : part.tiles) {
      const Column* rows = tile.row_list < 0 ? nullptr : &part.row_lists[tile.row_list];
      apply_tile(tile, entry, operands.x,
                 [&](int segment, X sum) { add(rows != nullptr ? rows[segment] : tile.first_row + segment, sum); });
      entry += tile_size;
    }
    if (entry == own.entries.end) return carry;
    for (std::int64_t row = a_.row_of(entry); entry < own.entries.end; entry = a_.row_ptr[++row]) {
      add(row, dot(col_.data(), values_.data(), {entry, a_.row_ptr[row + 1]}, operands.x));
    }
    return carry;
  }

  // Calls `finish(segment, sum)` once for each segment.
  template <class X, class Finish>
  HWY_INLINE void apply_tile(const Tile& tile, std::int64_t entry, const X* x, const Finish& finish) const {
    X sums[sigma][omega];  // Each lane's running sum before each step.
    Pack<X> running = Pack<X>::zero();
    for (int step = 0; step < sigma; ++step, entry += omega) {
      running.store(sums[step]);
      running.clear(tile.starts[step]);
      running.add_product(Pack<T>::load(&values_[entry]), Pack<X>::gather(x, &col_[entry]));
    }
    X last[omega];
    running.store(last);

    // What a lane has summed before its first start belongs to a segment from an earlier lane.
    X leading[omega + 1] = {};
    std::array<std::uint8_t, omega> next = tile.first_segment;
    for (int step = 0; step < sigma; ++step) {
      for (unsigned lanes = tile.starts[step]; lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        const int segment = next[lane]++;
        segment == tile.first_segment[lane] ? void(leading[lane] = sums[step][lane])
                                            : finish(segment - 1, sums[step][lane]);
      }
    }
    for (int lane = 0; lane < omega; lane += tile.open_lanes[lane] + 1) {
      const int end = lane + tile.open_lanes[lane] + 1;
      X sum = leading[end];
      for (int k = lane; k < end; ++k) sum += last[k];
      finish(next[lane] - 1, sum);
    }
  }

  Pattern a_;
  std::vector<EntryShare> shares_;
  std::vector<Part> parts_;
  Array<Column> col_;
  Array<T> values_;
};

Kernel::Builders builders() { return Kernel::of<RealTypes, Csr5>(); }

}  // namespace
}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmv {

HWY_EXPORT(builders);
Kernel csr5_kernel() {
  return {{"csr5"}, [] { return HWY_DYNAMIC_DISPATCH(builders)(); }};
}

}  // namespace sparsewise::spmv
#endif
