// The sliced format behind the kernels sell and mixed.
//
// A slice is a number of steps, each of eight values, and a batch is a run of slices with one shape.
// One thread's rows are a list of batches that read their values and indices as plain streams.
// Within a window of rows, slices may hold rows in any order. Their sums then go to a small buffer,
// from which a `collect` batch gathers them back into order, so y is only ever written in packs.
#pragma once

#include <cstdint>
#include <sparsewise/array.hpp>
#include <sparsewise/scalar.hpp>
#include <vector>

#include "base/memory.hpp"
#include "base/padding.hpp"
#include "matrix/matrix.hpp"
#include "ops/spmv/twins.hpp"

namespace sparsewise::spmv::slices {

/// SELL's sigma. The sums of a window stay in the first-level cache, and leave it mostly to x.
constexpr int window_rows = 1024;
/// Buffer slot 0 holds the sum of empty rows. Each class of rows may end in a part-filled slice.
constexpr int first_slot = pack_width;
constexpr int buffer_slots = first_slot + window_rows + 2 * most_twins * most_twins * pack_width;
/// In `Layout::lanes`, a lane that holds no row.
constexpr std::uint16_t no_row = 0xffff;

enum class Shape : std::uint8_t {
  diagonal,  ///< Eight consecutive rows, where a step is a piece of a diagonal: x is loaded, not gathered.
  in_order,  ///< Eight consecutive rows, one to a lane.
  across,    ///< Any eight rows of the window, one to a lane.
  along,     ///< One row in all eight lanes.
  collect,   ///< No values: eight consecutive rows of y from the buffer.
};

struct Batch {
  Shape shape = Shape::collect;
  std::uint8_t twins = 1;  ///< Each step has a pack of values for each.
  bool wide = false;       ///< Indices have 32 bits. Otherwise they have 16, and count from `base`.
  std::uint16_t slices = 1;
  std::uint16_t slot = 0;  ///< Where in the buffer the sums go.
  Column steps = 0;
  Column base = 0;
  Column row = 0;  ///< The first row; for slices that go to the buffer, that of the window.
};

/// What one thread's rows become, but for their values.
struct Layout {
  Range rows;
  std::vector<Batch> batches;
  std::vector<Column> offsets;       ///< Column minus row for each step, once for each diagonal batch.
  std::vector<std::uint16_t> lanes;  ///< The window's row in each lane of `across`, and for each `along`.
  std::vector<std::uint16_t> slots;  ///< The buffer slot of each collected row.
  std::vector<float> window_costs;   ///< What each window takes to apply, in gathered steps.
  std::int64_t diagonal_slices = 0;
  std::int64_t diagonal_count = 0;  ///< Of values, before repeated slices are dropped.
  std::int64_t gathered_count = 0;
  std::int64_t narrow_count = 0;
  std::int64_t wide_count = 0;
  Array<std::uint16_t> narrow;
  Array<Column> wide;

  /// Both are also right before the indices are packed.
  [[nodiscard]] std::size_t index_bytes() const {
    return narrow_count * sizeof(std::uint16_t) + wide_count * sizeof(Column);
  }
  [[nodiscard]] std::size_t bytes() const {
    return bytes_of(batches, offsets, lanes, slots, window_costs) + index_bytes();
  }
};

/// The real numbers in a pack of `V`s.
template <class V>
constexpr int pack_size = pack_width * sizeof(V) / sizeof(RealOf<V>);

/// What one thread's values become. A pack of complex ones is eight real parts and then eight imaginary ones.
template <class Real>
struct Values {
  bool complex = false;  ///< If not, they have no imaginary parts, whatever the matrix's type.

  // Either every pack is stored in its turn,
  Array<Real> gathered;
  Array<Real> diagonal;
  Array<const Real*> diagonal_slices;  ///< Into `diagonal`. Slices with the same values share them.
  std::size_t repeated_bytes = 0;      ///< What this saves.

  // or there are few different packs, and a code stands for each.
  Array<Real> dictionary;
  Array<std::uint16_t> codes;
  /// The main diagonal of the first `rows_apart` rows, if it varies too much. Slices have padding in its place.
  Array<Real> main_diagonal;
  std::int64_t rows_apart = 0;

  [[nodiscard]] bool is_coded() const { return !codes.empty(); }
  [[nodiscard]] std::size_t bytes() const {
    return bytes_of(gathered, diagonal, diagonal_slices, dictionary, codes, main_diagonal);
  }
};

/// The most that a layout's values can take.
inline std::size_t most_bytes_of_values(const Layout& layout, std::size_t value_bytes) {
  return (layout.gathered_count + layout.diagonal_count) * value_bytes + layout.diagonal_slices * sizeof(void*);
}

enum class Shapes {
  plain,  ///< SELL-C-sigma: one row to a lane, always gathered.
  all,
};

/// Decides the batches and counts their values and indices, without packing either.
Layout arrange(const Pattern& a, Range rows, Shapes shapes);

/// `pieces` layouts for each thread, such that all threads take about as long to apply.
std::vector<Layout> arrange_for_threads(const Pattern& a, int threads, int pieces, Shapes shapes);

void pack_indices(const Pattern& a, Layout& layout);

/// Takes the smallest form that the values allow. Those that stay in their turn are written over the old ones.
template <class T>
void pack_values(const Matrix<T>& a, const Layout& layout, Values<RealOf<T>>& values);

}  // namespace sparsewise::spmv::slices
