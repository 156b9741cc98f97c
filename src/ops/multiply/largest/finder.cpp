// Row by row, as in Gustavson's product, but a row's sums go straight to a selection, a window of columns at a time.
//
// A row whose products are spread thinly lists them. One that fills its columns sweeps them in windows that stay in
// cache. If it needs several, it waits for some more such rows, and they take each window in turn: they share their
// long rows of B, whose part in the window is then read from memory only once.
#include "ops/multiply/largest/finder.hpp"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "base/interrupt.hpp"
#include "base/prefetch.hpp"
#include "base/value_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/multiply/largest/finder.cpp"
#include <hwy/foreach_target.h>

#include "ops/multiply/largest/sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::largest::HWY_NAMESPACE {
namespace {

// Sweeping so many bytes of sums costs as much as listing one product, rather than adding it at once.
constexpr std::int64_t swept_bytes_per_product = 64;
// And so does the end of a term, in a sweep.
constexpr std::int64_t products_per_term = 16;
// The narrowest window stays in the first cache, and the widest in the second.
constexpr std::int64_t least_window_bytes = 32 << 10;
constexpr std::int64_t most_window_bytes = 256 << 10;
// A window is widened until its terms have this many products each.
constexpr std::int64_t products_per_visit = 128;
// A longer list would leave the second cache.
constexpr std::int64_t most_listed = 1 << 14;
// Enough rows to share a window of B, whose terms still stay in cache.
constexpr std::size_t most_waiting_rows = 32;
constexpr std::size_t most_waiting_terms = 1 << 14;
// About a row of a graph, which takes as long as a miss.
constexpr std::int64_t entries_ahead = 12;
constexpr std::int64_t products_between_checks = 1 << 22;

template <class T>
class RowFinder final : public Finder<T> {
 public:
  explicit RowFinder(const Job<T>& job) : job_(job), a_entries_(job.a.nnz()), sums_(job.b) {}

  void find(Range rows, Entries<T>& found) override {
    for (std::int64_t number = rows.begin; number < rows.end; ++number) {
      if (begun_ == rows_.size()) rows_.push_back({Selection(job_.wanted)});
      Row& row = rows_[begun_++];
      job_.b.row_ptr.visit([&](const auto* b_row_ptr) HWY_ATTR { read_terms(number, b_row_ptr, row); });
      if (!try_alone(row)) waiting_terms_ = row.terms.end;
      if (waiting_terms_ == 0 || begun_ == most_waiting_rows || std::cmp_greater(waiting_terms_, most_waiting_terms) ||
          number + 1 == rows.end) {
        finish_rows(number + 1, found);
      }
    }
  }

 private:
  struct Row {
    Selection selection;
    Range terms{};
    Range columns{};  // Those that remain.
    std::int64_t products = 0;
  };

  std::span<Term<T>> terms_of(const Row& row) {
    return {terms_.data() + row.terms.begin, terms_.data() + row.terms.end};
  }

  // Most rows of B end before the processor would begin to fetch them by itself.
  template <class Offset>
  HWY_INLINE void fetch_ahead(std::int64_t entry, const Offset* b_row_ptr) const {
    if (entry + 2 * entries_ahead >= a_entries_) return;
    prefetch(b_row_ptr + job_.a.col_idx[entry + 2 * entries_ahead]);
    const Offset* offsets = b_row_ptr + job_.a.col_idx[entry + entries_ahead];
    prefetch_at(job_.b.col_idx, offsets[0]);
    prefetch_at(job_.b.col_idx, offsets[1] - 1);
    prefetch_at(job_.b.values, offsets[0]);
    prefetch_at(job_.b.values, offsets[0] + 64 / sizeof(T));
  }

  template <class Offset>
  HWY_INLINE void read_terms(std::int64_t number, const Offset* b_row_ptr, Row& row) {
    const Range entries = job_.a.entries(number);
    if (waiting_terms_ + entries.size() > std::ssize(terms_)) terms_.resize(2 * (waiting_terms_ + entries.size()));
    const Column* b_col = job_.b.col_idx;
    Term<T>* term = terms_.data() + waiting_terms_;
    Column lowest = max_dimension;
    Column highest = -1;
    std::int64_t products = 0;
    for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) {
      fetch_ahead(entry, b_row_ptr);
      const Column b_row = job_.a.col_idx[entry];
      const Range b_entries{b_row_ptr[b_row], b_row_ptr[b_row + 1]};
      if (b_entries.size() == 0) continue;
      const T factor = job_.a.values[entry];
      const T* full_row = job_.full_rows.find(b_row);
      // Infinity times a zero that B does not store would be NaN.
      *term++ = {b_entries, factor, full_row != nullptr && std::isfinite(factor) ? full_row : nullptr};
      lowest = std::min(lowest, b_col[b_entries.begin]);
      highest = std::max(highest, b_col[b_entries.end - 1]);
      products += b_entries.size();
    }
    row.terms = {waiting_terms_, term - terms_.data()};
    row.columns = {lowest, std::int64_t{highest} + 1};
    row.products = products;
  }

  // False, with nothing done, if the row should wait for others.
  HWY_INLINE bool try_alone(Row& row) {
    if (row.products == 0) return true;
    const std::int64_t swept_bytes = (row.columns.size() + block_columns) * sizeof(T);
    if (row.products < swept_bytes / swept_bytes_per_product + products_per_term * row.terms.size()) {
      if (row.products <= most_listed) {
        sums_.list(terms_of(row), row.products, row.columns, row.selection);
      } else {
        list_in_windows(row);
      }
    } else {
      row.columns = {row.columns.begin / block_columns * block_columns,
                     ceil_div(row.columns.end, block_columns) * block_columns};
      if (row.columns.size() > window_for(row)) return false;
      sums_.sweep(terms_of(row), row.columns, row.selection);
    }
    count_work(row.products);
    row.products = 0;
    return true;
  }

  static std::int64_t window_for(const Row& row) {
    const double columns =
        static_cast<double>(products_per_visit * row.terms.size()) * row.columns.size() / row.products;
    const double bytes = std::clamp<double>(columns * sizeof(T), least_window_bytes, most_window_bytes);
    return static_cast<std::int64_t>(bytes) / sizeof(T) / block_columns * block_columns;
  }

  // Each window has few enough products to list, and is narrow enough not to need hashing where that pays.
  HWY_NOINLINE void list_in_windows(Row& row) {
    const std::span<Term<T>> terms = terms_of(row);
    const std::int64_t most = std::max(most_listed, 4 * std::ssize(terms));
    std::int64_t width = 0;
    for (std::int64_t left = row.products; left > 0;) {
      width = std::max<std::int64_t>(1, row.columns.size() * std::min(1.0, 0.75 * most / left));
      constexpr std::int64_t search_cost = 16;
      if (width / Sums<T>::most_columns * search_cost * std::ssize(terms) < most) {
        width = std::min(width, Sums<T>::most_columns);
      }
      std::int64_t count = 0;
      while ((count = cut_terms(terms, row.columns.begin + width)) > most) width = ceil_div(width, 2);
      sums_.list(cut_terms_, count, {row.columns.begin, row.columns.begin + width}, row.selection);
      row.columns.begin = row.columns.end;
      for (std::size_t k = 0; k < terms.size(); ++k) {
        Range& entries = terms[k].entries;
        entries.begin = cut_terms_[k].entries.end;
        if (entries.size() == 0) continue;
        row.columns.begin = std::min<std::int64_t>(row.columns.begin, job_.b.col_idx[entries.begin]);
      }
      left -= count;
      check_interrupt();
    }
  }

  // Copies the terms as far as they go before a column, and counts their products.
  std::int64_t cut_terms(std::span<const Term<T>> terms, std::int64_t end_column) {
    const Column* col = job_.b.col_idx;
    cut_terms_.assign(terms.begin(), terms.end());
    std::int64_t count = 0;
    for (Term<T>& term : cut_terms_) {
      term.entries.end = std::lower_bound(col + term.entries.begin, col + term.entries.end, end_column) - col;
      count += term.entries.size();
    }
    return count;
  }

  HWY_NOINLINE void sweep_together() {
    std::vector<Row*> waiting;
    std::vector<std::int64_t> widths;
    for (Row& row : std::span(rows_).first(begun_)) {
      if (row.products == 0) continue;
      waiting.push_back(&row);
      widths.push_back(window_for(row));
    }
    std::ranges::sort(widths);
    const std::int64_t width = widths[widths.size() / 2];
    while (!waiting.empty()) {
      const std::int64_t begin =
          std::ranges::min(waiting, {}, [](Row* row) { return row->columns.begin; })->columns.begin;
      for (Row* row : waiting) {
        const Range window{row->columns.begin, std::min(row->columns.end, begin + width)};
        if (window.size() <= 0) continue;
        sums_.sweep(terms_of(*row), window, row->selection);
        row->columns.begin = window.end;
      }
      std::erase_if(waiting, [](Row* row) { return row->columns.size() == 0; });
      check_interrupt();
    }
  }

  HWY_INLINE void finish_rows(std::int64_t end, Entries<T>& found) {
    if (waiting_terms_ > 0) sweep_together();
    for (std::size_t k = 0; k < begun_; ++k) job_.lengths[end - begun_ + k] = rows_[k].selection.finish(found);
    begun_ = 0;
    waiting_terms_ = 0;
  }

  HWY_INLINE void count_work(std::int64_t products) {
    unchecked_products_ += products;
    if (unchecked_products_ < products_between_checks) return;
    unchecked_products_ = 0;
    check_interrupt();
  }

  Job<T> job_;
  std::int64_t a_entries_;
  Sums<T> sums_;
  std::vector<Row> rows_;
  std::size_t begun_ = 0;  // The rows since the first that waits.
  Array<Term<T>> terms_;
  std::int64_t waiting_terms_ = 0;
  Array<Term<T>> cut_terms_;
  std::int64_t unchecked_products_ = 0;
};

template <class T>
std::unique_ptr<Finder<T>> make(const Job<T>& job) {
  return std::make_unique<RowFinder<T>>(job);
}

auto makers() { return std::tuple(&make<float>, &make<double>); }

}  // namespace
}  // namespace sparsewise::largest::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::largest {

HWY_EXPORT(makers);

template <RealScalar T>
std::unique_ptr<Finder<T>> make_finder(const Job<T>& job) {
  return std::get<decltype(&make_finder<T>)>(HWY_DYNAMIC_DISPATCH(makers)())(job);
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, make_finder);

}  // namespace sparsewise::largest
#endif
