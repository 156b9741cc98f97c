#include "solve/direct/numeric/dense.hpp"

#include <algorithm>

#include "ops/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solve/direct/numeric/dense.cpp"
#include <hwy/foreach_target.h>

#include "solve/direct/numeric/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::solvers::direct::HWY_NAMESPACE {
namespace {

template <class F>
struct Loops {
  using S = Simd<F>;
  using Vector = typename S::Vector;
  using Sum = typename S::Sum;
  static constexpr int height = strip_height<F>;
  static constexpr int lanes = S::lanes;
  static constexpr int per_strip = height / lanes;
  // A tile's sums take three quarters of the registers.
  static constexpr int tile_vectors = 3;
  static constexpr int tile_columns = (HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM ? 8 : 4) / parts_of<F>;
  // This many columns of one strip of B stay in the first cache, while A streams from the second.
  static constexpr int depth_block = 256;
  // The hardware's prefetching starts anew on each page.
  static constexpr int prefetch_distance = 2048 / sizeof(F);

  /// sums[v][c] -= Σ A(row + v lanes.., k) B(c, k), where `b` points at B(0, depth.begin).
  template <int Vectors, int Columns>
  static HWY_INLINE void subtract_products(const Strips<F>& a, int row, const F* b, Span depth,
                                           Sum (&sums)[Vectors][Columns]) {
    const F* left[Vectors];
    for (int v = 0; v < Vectors; ++v) left[v] = a.at(row + v * lanes, depth.begin);
    for (std::int64_t at = 0, end = std::int64_t{depth.end - depth.begin} * height; at < end; at += height) {
      Vector values[Vectors];
      for (int v = 0; v < Vectors; ++v) values[v] = S::load(left[v] + at);
      for (int c = 0; c < Columns; ++c) {
        for (int v = 0; v < Vectors; ++v) S::subtract(sums[v][c], values[v], b[at + c]);
      }
    }
  }

  /// A tile starts at a multiple of its width, and stores only the columns that are `wanted`.
  template <int Vectors>
  static HWY_INLINE void update_tile(const Strips<F>& c, const Strips<F>& a, const F* b, int row, int column,
                                     Span wanted, Span depth, bool fresh) {
    F* targets[Vectors];
    Sum sums[Vectors][tile_columns];
    for (int v = 0; v < Vectors; ++v) {
      targets[v] = c.at(row + v * lanes, wanted.begin);
      for (int j = 0; j < tile_columns; ++j) sums[v][j] = S::start(S::zero());
      for (int j = 0; j < tile_columns; ++j) __builtin_prefetch(targets[v] + j * height, 1);
    }
    subtract_products(a, row, b, depth, sums);
#pragma GCC unroll 8
    for (int j = 0; j < tile_columns; ++j) {
      if (column + j < wanted.begin || column + j >= wanted.end) continue;
      for (int v = 0; v < Vectors; ++v) {
        F* target = targets[v] + (column + j - wanted.begin) * height;
        const Vector sum = S::total(sums[v][j]);
        S::store(fresh ? sum : S::add(sum, S::load(target)), target);
      }
    }
  }

  static void update(const Strips<F>& c, const Strips<F>& a, const Strips<F>& b, Span rows, Span columns, Span depth,
                     bool fresh) {
    columns.end = std::min(columns.end, rows.end);
    if (columns.begin >= columns.end) return;
    for (int k = depth.begin; fresh || k < depth.end; k += depth_block, fresh = false) {
      const Span block{k, std::min(k + depth_block, depth.end)};
      for (int column = columns.begin / tile_columns * tile_columns; column < columns.end; column += tile_columns) {
        const Span wanted{std::max(column, columns.begin), std::min(column + tile_columns, columns.end)};
        const F* right = b.at(column, k);
        int row = std::max(rows.begin, wanted.begin / lanes * lanes);
        for (; row + tile_vectors * lanes <= rows.end; row += tile_vectors * lanes) {
          update_tile<tile_vectors>(c, a, right, row, column, wanted, block, fresh);
        }
        if (row + 2 * lanes == rows.end) update_tile<2>(c, a, right, row, column, wanted, block, fresh);
        if (row + lanes == rows.end) update_tile<1>(c, a, right, row, column, wanted, block, fresh);
      }
    }
  }

  template <int Vectors>
  static HWY_INLINE void update_rows(const Strips<F>& a, const F* b, int row, int column, Span depth, F* out,
                                     Vector& largest) {
    Sum sums[Vectors][1];
    for (int v = 0; v < Vectors; ++v) sums[v][0] = S::start(S::load(a.at(row + v * lanes, column)));
    subtract_products(a, row, b, depth, sums);
    for (int v = 0; v < Vectors; ++v) {
      const Vector sum = S::total(sums[v][0]);
      S::store(sum, out + row + v * lanes);
      largest = S::larger(largest, sum);
    }
  }

  static RealOf<F> updated_column(const Strips<F>& a, const Strips<F>& b, int rows, int column, Span depth, F* out,
                                  F& pivot) {
    const F* right = b.at(column, depth.begin);
    const int end = whole_strips<F>(rows);
    int row = column / height * height;
    for (; row + lanes <= column; row += lanes) S::store(S::zero(), out + row);
    Vector largest = S::zero();
    update_rows<1>(a, right, row, column, depth, out, largest);
    pivot = out[column];
    const Vector below = S::without_first(S::load(out + row), column - row + 1);
    S::store(below, out + row);
    largest = S::larger(S::zero(), below);
    for (row += lanes; row + 4 * lanes <= end; row += 4 * lanes) {
      update_rows<4>(a, right, row, column, depth, out, largest);
    }
    if (row + 2 * lanes <= end) {
      update_rows<2>(a, right, row, column, depth, out, largest);
      row += 2 * lanes;
    }
    if (row < end) update_rows<1>(a, right, row, column, depth, out, largest);
    return S::largest_of_lanes(largest);
  }

  static void set_column(const Strips<F>& a, int rows, int column, const F* values, F factor) {
    int row = column / height * height;
    for (F* target = a.at(row, column); row < rows; row += height) {
      for (int lane = 0; lane < height; lane += lanes) {
        S::store(S::times(S::load(values + row + lane), factor), target + lane);
      }
      if (row + height < rows) target += std::int64_t{std::min(a.end, row + height)} * height;
    }
  }

  /// Rows that share a vector in the child and one in the parent move together, by one permutation for all columns.
  static void extend_add(const Strips<F>& parent, Span rows, Span wanted, const Strips<F>& child, const int* places) {
    const auto first_from = [&](int place) {
      return static_cast<int>(std::lower_bound(places, places + (child.end - child.first), place) - places);
    };
    const Span columns{wanted.begin > 0 ? first_from(wanted.begin) : 0,
                       wanted.end < rows.end ? first_from(wanted.end) : child.end - child.first};
    if (columns.begin == columns.end) return;
    const int count = child.end - child.first;
    int at = rows.begin <= wanted.begin ? columns.begin : first_from(rows.begin);
    while (at < count && places[at] < rows.end) {
      const int child_row = (child.first + at) / lanes * lanes;
      const int parent_row = places[at] / lanes * lanes;
      typename S::Routes routes;
      for (const int end = std::min(count, child_row + lanes - child.first);
           at < end && places[at] < parent_row + lanes; ++at) {
        routes.add(child.first + at - child_row, places[at] - parent_row);
      }
      const F* from = child.at(child_row, child.first);
      F* to = parent.at(parent_row, parent.first);
      const int first = parent.first;
      for (std::int64_t column = columns.begin, end = std::min(columns.end, at); column < end; ++column) {
        const Vector moved = routes.apply(S::load(from + column * height));
        F* target = to + std::int64_t{places[column] - first} * height;
        S::store(S::add(S::load(target), moved), target);
      }
    }
  }

  static HWY_INLINE void subtract_column(const F* column, F factor, Sum (&sums)[per_strip]) {
    __builtin_prefetch(column + prefetch_distance);
    for (int v = 0; v < per_strip; ++v) S::subtract(sums[v], S::load(column + v * lanes), factor);
  }

  static void forward(const Strips<F>& l, int rows, int pivots, F* x) {
    for (int row = 0; row < rows; row += height) {
      const F* column = l.at(row, 0);
      Sum sums[per_strip];
      Sum others[per_strip];
      for (int v = 0; v < per_strip; ++v) {
        sums[v] = S::start(S::load(x + row + v * lanes));
        others[v] = S::start(S::zero());
      }
      int k = 0;
      for (const int known = std::min(row, pivots); k + 2 <= known; k += 2, column += 2 * height) {
        subtract_column(column, x[k], sums);
        subtract_column(column + height, x[k + 1], others);
      }
      for (int v = 0; v < per_strip; ++v) sums[v] = S::start(S::add(S::total(sums[v]), S::total(others[v])));
      for (const int end = std::min(row + height, pivots);; ++k, column += height) {
        for (int v = 0; v < per_strip; ++v) S::store(S::total(sums[v]), x + row + v * lanes);
        if (k == end) break;
        subtract_column(column, x[k], sums);
      }
    }
  }

  static HWY_INLINE Vector add_column(const F* column, const Vector (&x)[per_strip], Vector sum) {
    __builtin_prefetch(column - prefetch_distance);
    for (int v = 0; v < per_strip; ++v) sum = S::add_product(sum, S::load(column + v * lanes), x[v]);
    return sum;
  }

  /// It reads L from its end to its start, and adds up each column's lanes only once.
  static void backward(const Strips<F>& l, int rows, int pivots, const F* factors, F* x, F* sums) {
    for (int k = 0; k < pivots; ++k) S::store(S::zero(), sums + k * lanes);
    for (int row = whole_strips<F>(rows) - height; row >= 0; row -= height) {
      const F* strip = l.at(row, 0);
      Vector known[per_strip];
      for (int v = 0; v < per_strip; ++v) known[v] = S::load(x + row + v * lanes);
      std::int64_t k = std::min(row + height, pivots) - 1;
      for (; k >= row; --k) {
        const F sum = S::sum_of_lanes(add_column(strip + k * height, known, S::load(sums + k * lanes)));
        x[k] -= factors != nullptr ? factors[k] * sum : sum;
        for (int v = 0; v < per_strip; ++v)
          known[v] = S::with_lane(known[v], static_cast<int>(k) - row - v * lanes, x[k]);
      }
      for (; k >= 0; --k) {
        S::store(add_column(strip + k * height, known, S::load(sums + k * lanes)), sums + k * lanes);
      }
    }
  }

  static Dense<F> table() { return {update, updated_column, set_column, extend_add, forward, backward}; }
};

ByValueType<Dense> tables() {
  return {ValueTypes{}, []<class F>(F /*type*/) { return Loops<F>::table(); }};
}

}  // namespace
}  // namespace sparsewise::solvers::direct::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::solvers::direct {

HWY_EXPORT(tables);

template <class F>
Dense<F> dense_loops() {
  return HWY_DYNAMIC_DISPATCH(tables)().template get<F>();
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, dense_loops);

}  // namespace sparsewise::solvers::direct
#endif
