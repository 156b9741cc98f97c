// Block sparse rows: square blocks, each stored by columns, with one index for the block. It moves
// little more than 8 bytes a slot in double precision and gathers nothing, so it wins on finite
// elements with several unknowns a node. It finds the block size from a sample of the rows, and
// declines when most slots would be padding.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <sparsewise/error.hpp>
#include <vector>

#include "base/memory.hpp"
#include "ops/spmv/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmv/kernels/bsr.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmv/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {
namespace {

constexpr int largest_block = 8;
constexpr std::array block_sizes{2, 3, 4, 5, 6, 8};

// Calls `visit` with the first column of each block in a row of blocks, from left to right. A block
// that would pass the last column is moved left, so that x is never read beyond its end.
template <class Visit>
void for_each_block(const Pattern& a, std::int64_t first_row, int size, const Visit& visit) {
  const std::int64_t height = std::min<std::int64_t>(size, a.rows - first_row);
  std::array<Range, largest_block> rest;
  for (int i = 0; i < height; ++i) rest[i] = a.entries(first_row + i);
  for (std::int64_t done = 0;;) {
    std::int64_t next = a.cols;
    for (int i = 0; i < height; ++i) {
      while (rest[i].size() > 0 && a.col_idx[rest[i].begin] < done) ++rest[i].begin;
      if (rest[i].size() > 0) next = std::min<std::int64_t>(next, a.col_idx[rest[i].begin]);
    }
    if (next == a.cols) return;
    const std::int64_t first = next - static_cast<Column>(next) % size;
    visit(static_cast<Column>(std::min(first, a.cols - size)));
    done = first + size;
  }
}

std::int64_t count_blocks(const Pattern& a, std::int64_t first_row, int size) {
  std::int64_t count = 0;
  for_each_block(a, first_row, size, [&](Column /*first*/) { ++count; });
  return count;
}

// The size that does the least work for a nonzero, where a block costs its slots and two more.
int best_block_size(const Pattern& a) {
  constexpr std::int64_t samples = 16;
  if (a.cols < block_sizes[0]) throw NotApplicable("the matrix is narrower than a block");
  const auto cost = [&](int size) {
    if (size > a.cols) return HUGE_VAL;
    std::int64_t blocks = 0;
    std::int64_t nonzeros = 1;
    for (std::int64_t sample = 0; sample < std::min(samples, a.rows); ++sample) {
      const std::int64_t row = a.rows * (2 * sample + 1) / (2 * samples) / size * size;
      blocks += count_blocks(a, row, size);
      nonzeros += a.row_ptr[std::min(row + size, a.rows)] - a.row_ptr[row];
    }
    return static_cast<double>(blocks * (size * size + 2)) / static_cast<double>(nonzeros);
  };
  std::array<double, block_sizes.size()> costs{};
  std::ranges::transform(block_sizes, costs.begin(), cost);
  return block_sizes[std::ranges::min_element(costs) - costs.begin()];
}

template <class T>
class Blocks final : public PlanOf<T, Blocks<T>> {
 public:
  Blocks(const Matrix<T>& a, const Resources& resources) : size_(best_block_size(a)), parts_(resources.threads) {
    parallel_for(resources.threads, [&](int index) {
      parts_[index].rows = balanced_rows(a, index, resources.threads, 1, size_);
      find_blocks(a, parts_[index]);
    });
    std::int64_t slots = 0;
    for (const Part& part : parts_) slots += std::ssize(part.first_col) * size_ * size_;
    require_fill(a.nnz(), slots);
    resources.require(bytes() + (slots + largest_block * parts_.size()) * sizeof(T));
    update_values(a);
  }

  void update_values(const Matrix<T>& a) override {
    parallel_for(parts_, [&, fill = loops<T>().fill](Part& part) { fill(a, part); });
  }

  template <class X>
  void multiply(const Operands<X>& operands) const {
    parallel_for(parts_, [loop = loops<X>().apply, operands](const Part& part) { loop(part, operands); });
  }

  [[nodiscard]] std::size_t bytes() const override { return bytes_of_parts(parts_); }

 private:
  struct Part {
    Range rows;
    Array<Column> counts;  // Of the blocks in each row of blocks.
    Array<Column> first_col;
    Array<T> values;

    [[nodiscard]] std::size_t bytes() const { return bytes_of(counts, first_col, values); }
  };

  template <class X>
  struct Loops {
    void (*fill)(Matrix<T>, Part&);
    void (*apply)(const Part&, Operands<X>);
  };

  template <class X>
  [[nodiscard]] Loops<X> loops() const {
    static constexpr auto all = []<std::size_t... K>(std::index_sequence<K...>) {
      return std::array{Loops<X>{&fill_part<block_sizes[K]>, &apply_part<block_sizes[K], X>}...};
    }(std::make_index_sequence<block_sizes.size()>());
    return all[std::ranges::find(block_sizes, size_) - block_sizes.begin()];
  }

  void find_blocks(const Pattern& a, Part& part) const {
    part.counts.reserve(ceil_div(part.rows.size(), size_));
    for (std::int64_t row = part.rows.begin; row < part.rows.end; row += size_) {
      const std::size_t before = part.first_col.size();
      for_each_block(a, row, size_, [&](Column first) { part.first_col.push_back(first); });
      part.counts.push_back(static_cast<Column>(part.first_col.size() - before));
    }
    part.first_col.shrink_to_fit();
  }

  template <int Size>
  static void fill_part(const Matrix<T> a, Part& part) {
    // New values go where the old ones were, so only the first ones need padding around them.
    const bool is_first = part.values.empty();
    // The load of a block's last column may run on past it.
    part.values.resize(part.first_col.size() * Size * Size + largest_block);
    std::fill(part.values.end() - largest_block, part.values.end(), padding<T>);
    const Column* first_col = part.first_col.data();
    T* blocks = part.values.data();
    std::int64_t first_row = part.rows.begin;
    for (const std::int64_t count : part.counts) {
      if (is_first) std::fill_n(blocks, count * Size * Size, padding<T>);
      for (int i = 0; i < Size && first_row + i < part.rows.end; ++i) {
        fill_row<Size>(a, a.entries(first_row + i), first_col, blocks + i);
      }
      first_col += count;
      blocks += count * Size * Size;
      first_row += Size;
    }
  }

  template <int Size>
  static HWY_INLINE void fill_row(const Matrix<T>& a, Range left, const Column* first_col, T* to) {
    for (; left.size() > 0; ++first_col, to += Size * Size) {
      // Columns rise, so if this one is in the block, those before it fill the rest.
      if (left.size() >= Size && a.col_idx[left.begin + Size - 1] - *first_col < Size) {
        for (int j = 0; j < Size; ++j) to[j * Size] = unlike_padding(a.values[left.begin + j]);
        left.begin += Size;
        continue;
      }
      for (; left.size() > 0 && a.col_idx[left.begin] - *first_col < Size; ++left.begin) {
        to[(a.col_idx[left.begin] - *first_col) * Size] = unlike_padding(a.values[left.begin]);
      }
    }
  }

  // Lanes beyond the block's height compute something from the next column, and are dropped.
  template <int Size, class X>
  static void apply_part(const Part& part, const Operands<X> operands) {
    constexpr int width = static_cast<int>(std::bit_ceil(unsigned{Size}));
    constexpr int chains = std::min(Size, 3);
    using Lanes = Pack<X, width>;
    const Column* first_col = part.first_col.data();
    const T* values = part.values.data();
    std::int64_t row = part.rows.begin;
    for (const Column count : part.counts) {
      Lanes sums[chains];
      for (Lanes& sum : sums) sum = Lanes::zero();
      for (Column block = 0; block < count; ++block) {
        const X* x = operands.x + *first_col++;
        for (int j = 0; j < Size; ++j, values += Size) {
          sums[j % chains].add_padded_product(Pack<T, width>::load(values), Lanes::all(x[j]));
        }
      }
      for (int j = 1; j < chains; ++j) sums[0].add(sums[j]);
      X lanes[width];
      sums[0].store(lanes);
      for (int i = 0; i < Size && row < part.rows.end; ++i) operands.write(row++, lanes[i]);
    }
  }

  int size_;
  std::vector<Part> parts_;
};

Kernel::Builders builders() { return Kernel::of<RealTypes, Blocks>(); }

}  // namespace
}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmv {

HWY_EXPORT(builders);
Kernel bsr_kernel() {
  return {{"bsr"}, [] { return HWY_DYNAMIC_DISPATCH(builders)(); }};
}

}  // namespace sparsewise::spmv
#endif
