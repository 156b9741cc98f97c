// The two ways to add up a row of A B. Each takes the terms in the order of A's entries, and rounds each product, so
// both give the bits of the textbook loop.
#if defined(SPARSEWISE_LARGEST_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_LARGEST_SUMS_INL
#undef SPARSEWISE_LARGEST_SUMS_INL
#else
#define SPARSEWISE_LARGEST_SUMS_INL
#endif

#include <bit>
#include <span>

#include "ops/multiply/largest/selection-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::largest::HWY_NAMESPACE {

/// What is left of a row of B, and the entry of A that multiplies it.
template <class T>
struct Term {
  Range entries;
  T factor;
  const T* full_row;  ///< Or null.
};

/// A thread's sums, which are zero between uses. They take at most a megabyte however wide B is.
template <class T>
class Sums {
 public:
  static constexpr std::int64_t most_columns = (1 << 20) / sizeof(T);

  explicit Sums(const Matrix<T>& b) : b_(b), b_entries_(b.nnz()) {}

  /// For columns that most terms' products cover: adds up whole blocks of them, and moves the terms beyond.
  HWY_NOINLINE void sweep(std::span<Term<T>> terms, Range columns, Selection& selection) {
    T* sums = room_for_sums(columns.size());
    for (Term<T>& term : terms) {
      if (term.full_row != nullptr) {
        add_full_row(term.factor, term.full_row + columns.begin, columns.size(), sums);
      } else {
        term.entries.begin = add_entries(term, columns, sums);
      }
    }
    selection.sweep(sums, columns);
  }

  /// For `count` products that are spread thinly over `columns`. They are listed first, so that the loops that add and
  /// collect them do not mispredict the end of each term.
  HWY_INLINE void list(std::span<const Term<T>> terms, std::int64_t count, Range columns, Selection& selection) {
    list_products(terms, count);
    if (columns.size() <= most_columns) {
      const std::int64_t slots = std::bit_ceil<std::uint64_t>(columns.size());
      merge(columns_.data(), slots - 1, count, room_for_sums(slots));
    } else {
      merge_by_hashing(count);
    }
    selection.offer(products_.data(), columns_.data(), count);
  }

 private:
  static constexpr std::int64_t step = 8;

  HWY_INLINE T* room_for_sums(std::int64_t size) {
    if (size > std::ssize(sums_)) sums_.assign(std::bit_ceil<std::uint64_t>(size), T{0});
    return sums_.data();
  }

  static HWY_INLINE void add_full_row(T factor, const T* row, std::int64_t size, T* sums) {
    const hn::ScalableTag<T> tag;
    constexpr std::int64_t width = hn::MaxLanes(tag);
    const auto factors = hn::Set(tag, factor);
    for (std::int64_t first = 0; first < size; first += 4 * width) {
      for (std::int64_t k = first; k < first + 4 * width; k += width) {
        hn::StoreU(hn::Add(hn::LoadU(tag, sums + k), hn::Mul(factors, hn::LoadU(tag, row + k))), tag, sums + k);
      }
    }
  }

  // Returns the first entry beyond the columns.
  HWY_INLINE std::int64_t add_entries(const Term<T> term, Range columns, T* sums) const {
    const Column* col = b_.col_idx;
    const T* values = b_.values;
    std::int64_t k = term.entries.begin;
    for (; k + 4 <= term.entries.end && col[k + 3] < columns.end; k += 4) {
      T* places[4];
      T added[4];
      for (int i = 0; i < 4; ++i) places[i] = sums + (col[k + i] - columns.begin);
      for (int i = 0; i < 4; ++i) added[i] = *places[i] + term.factor * values[k + i];
      for (int i = 0; i < 4; ++i) *places[i] = added[i];
    }
    for (; k < term.entries.end && col[k] < columns.end; ++k) sums[col[k] - columns.begin] += term.factor * values[k];
    return k;
  }

  // A term's last vector runs on into the next term's place. Zeros follow the last.
  HWY_INLINE void list_products(std::span<const Term<T>> terms, std::int64_t count) {
    if (count + step > std::ssize(products_)) {
      products_.resize(2 * count + step);
      columns_.resize(2 * count + step);
    }
    const hn::CappedTag<T, step> tag;
    const hn::Rebind<Column, decltype(tag)> column_tag;
    const Column* col = b_.col_idx;
    const T* values = b_.values;
    T* product = products_.data();
    Column* column = columns_.data();
    for (const Term<T>& term : terms) {
      const auto [begin, end] = term.entries;
      if (HWY_LIKELY(end + step <= b_entries_)) {
        const auto factor = hn::Set(tag, term.factor);
        for (std::int64_t first = 0; first < end - begin; first += step) {
          for (std::int64_t k = first; k < first + step; k += hn::MaxLanes(tag)) {
            hn::StoreU(hn::Mul(factor, hn::LoadU(tag, values + begin + k)), tag, product + k);
            hn::StoreU(hn::LoadU(column_tag, col + begin + k), column_tag, column + k);
          }
        }
      } else {
        for (std::int64_t k = begin; k < end; ++k) product[k - begin] = term.factor * values[k];
        std::copy(col + begin, col + end, column);
      }
      product += end - begin;
      column += end - begin;
    }
    std::fill_n(product, step, T{0});
    std::fill_n(column, step, 0);
  }

  // Leaves each column's sum in place of its first product, and zeros in place of the others.
  HWY_INLINE void merge(const Column* slots, std::int64_t mask, std::int64_t count, T* sums) {
    T* products = products_.data();
    for (std::int64_t k = 0; k < count; ++k) sums[slots[k] & mask] += products[k];
    for (std::int64_t k = 0; k < count; ++k) products[k] = std::exchange(sums[slots[k] & mask], T{0});
  }

  HWY_NOINLINE void merge_by_hashing(std::int64_t count) {
    constexpr Column vacant = -1;
    constexpr std::uint32_t golden = 0x9E3779B1;
    // Few collisions matter more than a small table, while that is in cache.
    const std::int64_t wanted = std::clamp(8 * count, 2 * count, std::max(most_columns, 2 * count));
    const std::int64_t size = std::min<std::int64_t>(std::bit_ceil<std::uint64_t>(wanted), max_dimension + 1);
    const int shift = 32 - std::countr_zero<std::uint64_t>(size);
    if (size > std::ssize(keys_)) keys_.assign(size, vacant);
    slots_.resize(std::max(slots_.size(), columns_.size()));
    Column* keys = keys_.data();
    for (std::int64_t k = 0; k < count; ++k) {
      const Column column = columns_[k];
      std::int64_t slot = static_cast<std::uint32_t>(column) * golden >> shift;
      // One test for both vacant and equal, since a branch between them would be mispredicted.
      while ((keys[slot] ^ column) > 0) slot = (slot + 1) & (size - 1);
      keys[slot] = column;
      slots_[k] = static_cast<Column>(slot);
    }
    for (std::int64_t k = 0; k < count; ++k) keys[slots_[k]] = vacant;
    merge(slots_.data(), size - 1, count, room_for_sums(size));
  }

  Matrix<T> b_;
  std::int64_t b_entries_;
  Array<T> sums_;
  Array<T> products_;
  Array<Column> columns_;
  Array<Column> keys_;
  Array<Column> slots_;
};

}  // namespace sparsewise::largest::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
