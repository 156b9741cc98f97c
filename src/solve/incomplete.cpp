#include "solve/incomplete.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "base/interrupt.hpp"
#include "base/value_types.hpp"
#include "matrix/intersect.hpp"
#include "matrix/wavefronts.hpp"

namespace sparsewise::solvers {
namespace {

constexpr int fetch_distance = 256;
constexpr std::size_t chains_ahead = 4;
constexpr std::int64_t rows_per_touch = 32;
// The threads' dense rows together hold at most this many values for each entry of the matrix.
constexpr std::int64_t workspace_per_entry = 3;

template <class T>
bool is_usable(T pivot) {
  return pivot != T{0} && is_finite(pivot);
}

template <class T>
bool is_tiny(T pivot, T diagonal) {
  return magnitude(pivot) <= std::sqrt(std::numeric_limits<RealOf<T>>::epsilon()) * magnitude(diagonal);
}

// A Neumann problem's rows add up to zero. Scaled or not, the rest of each row opposes its diagonal.
template <class T>
bool is_last_neumann_row(const TriangleMatrix<T>& a, std::int64_t row) {
  const T* diagonal = a.values + a.diagonal_entry(row);
  const T* end = a.values + a.whole.row_ptr[row + 1];
  return std::all_of(diagonal + 1, end, [](T value) { return value == T{0}; }) &&
         std::real(std::accumulate(a.values + a.far_entry(row), diagonal, T{0}) / *diagonal) < 0;
}

// Where nothing is dropped, a Neumann problem's last pivot is zero but for rounding. No other row uses it, so the
// diagonal entry stands in. That changes the preconditioner by rank one.
template <class T>
[[gnu::cold]] T mend_last_pivot(const TriangleMatrix<T>& a, std::int64_t row, T pivot) {
  using Real = RealOf<T>;
  const T diagonal = a.values[a.diagonal_entry(row)];
  // A small pivot with the diagonal's sign may be a true one, so it must be smaller still.
  const Real noise = std::pow(std::numeric_limits<Real>::epsilon(), Real{0.75});
  const T share = pivot / diagonal;
  const bool has_cancelled = std::real(share) <= noise && std::abs(std::imag(share)) <= noise;
  return has_cancelled && is_last_neumann_row(a, row) ? diagonal : pivot;
}

// The row in hand, spread over an array. Columns wrap around it, so for a band it can be short.
template <class T>
struct DenseRow {
  T* values;
  Column* hints;
  std::uint32_t mask;

  T& operator[](Column col) const { return values[static_cast<std::uint32_t>(col) & mask]; }
  // How many of a row's last entries have yet to meet their mirror images. Out of order it is only a hint.
  [[nodiscard]] Column& unmet(Column row) const { return hints[static_cast<std::uint32_t>(row) & mask]; }
};

// These two are rare, and would crowd the registers of the usual loops if they were inlined.
template <class T>
[[gnu::noinline, gnu::cold]] void eliminate_by_search(const Column* col, const T* factor, Range from, T multiplier,
                                                      Range into, DenseRow<T> dense) {
  for_each_shared(col, into, col, from,
                  [=](std::int64_t /*own*/, std::int64_t k) { dense[col[k]] -= multiplier * factor[k]; });
}

template <class T>
[[gnu::noinline, gnu::cold]] T subtract_products_by_search(const Column* col, const T* factor, Range few, Range many,
                                                           T sum, Form form) {
  for_each_shared(col, few, col, many,
                  [&](std::int64_t own, std::int64_t k) { sum -= mirrored(factor[k], form) * factor[own]; });
  return sum;
}

// Subtracts `multiplier` times the entries `from` of the factor from the dense row, whose entries `into` are open.
// Updates that fall outside its pattern land there too and are never read, which costs less than testing for them.
template <class T>
[[gnu::always_inline]] inline void eliminate(const Column* col, const T* factor, Range from, T multiplier, Range into,
                                             DenseRow<T> dense) {
  if (search_pays(from.size(), into.size())) return eliminate_by_search(col, factor, from, multiplier, into, dense);
  for (std::int64_t k = from.begin; k < from.end; ++k) dense[col[k]] -= multiplier * factor[k];
}

// The last of some entries, at least one, whose column is not beyond `wanted`; or else the first.
[[gnu::always_inline]] inline std::int64_t find_entry(const Column* col, Range entries, Column wanted) {
  std::int64_t low = entries.begin;
  for (std::int64_t size = entries.size(); size > 1; size -= size / 2)
    low += col[low + size / 2] <= wanted ? size / 2 : 0;
  return low;
}

// Each way to factor a row returns whether its pivot can be used.
template <class T>
struct Elimination {
  TriangleMatrix<T> a;
  RealOf<T> shift;
  T* factor;
  Form form = Form::hermitian;  // Of IC(0).

  [[gnu::always_inline]] bool ilu0_row(Column row, DenseRow<T> dense) const {
    const Column* col = a.whole.col_idx;
    const Range entries = a.whole.entries(row);
    const std::int64_t diagonal = entries.begin + a.length(row);
    for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) dense[col[entry]] = a.values[entry];
    dense[row] *= 1 + shift;
    for (std::int64_t entry = entries.begin; entry < diagonal; ++entry) {
      const Column above = col[entry];
      const Range other = upper_entries(above);
      const T multiplier = factor[entry] = dense[above] / factor[other.begin];
      eliminate(col, factor, {other.begin + 1, other.end}, multiplier, {entry + 1, entries.end}, dense);
    }
    if (is_tiny(dense[row], a.values[diagonal])) dense[row] = mend_last_pivot(a, row, dense[row]);
    for (std::int64_t entry = diagonal; entry < entries.end; ++entry) factor[entry] = dense[col[entry]];
    return is_usable(factor[diagonal]);
  }

  // In a symmetric matrix U is D L', so a row's multipliers stand ready in the rows above, and only its upper half
  // needs updates. It also fails on finding that the matrix is not symmetric.
  template <bool InOrder>
  [[gnu::always_inline]] bool symmetric_ilu0_row(Column row, DenseRow<T> dense) const {
    const Column* col = a.whole.col_idx;
    const Range entries = a.whole.entries(row);
    const std::int64_t diagonal = entries.begin + a.length(row);
    for (std::int64_t entry = diagonal + 1; entry < entries.end; ++entry) dense[col[entry]] = a.values[entry];
    T pivot = a.values[diagonal] * (1 + shift);
    for (std::int64_t entry = entries.begin; entry < diagonal; ++entry) {
      const Column above = col[entry];
      const std::int64_t end = a.whole.row_ptr[above + 1];
      const std::int64_t above_diagonal = InOrder ? 0 : lower_entries(above).end;
      std::int64_t mirror = end - dense.unmet(above);
      if (!InOrder && (mirror <= above_diagonal || mirror == end || col[mirror] != row)) {
        mirror = find_entry(col, {above_diagonal, end}, row);
      }
      dense.unmet(above) = static_cast<Column>(end - mirror - 1);
      // The next rows will most likely meet the rows that follow this one, too sparsely for the processor to foresee.
      __builtin_prefetch(a.values + mirror + fetch_distance);
      __builtin_prefetch(factor + mirror + fetch_distance);
      __builtin_prefetch(col + mirror + fetch_distance);
      if (mirror == end || col[mirror] != row || a.values[mirror] != a.values[entry]) return false;
      const T multiplier = factor[entry] = factor[mirror] / (InOrder ? dense[above] : factor[above_diagonal]);
      pivot -= multiplier * factor[mirror];
      eliminate(col, factor, {mirror + 1, end}, multiplier, {diagonal + 1, entries.end}, dense);
    }
    if (is_tiny(pivot, a.values[diagonal])) pivot = mend_last_pivot(a, row, pivot);
    factor[diagonal] = dense[row] = pivot;  // In order, no later row writes here.
    dense.unmet(row) = static_cast<Column>(entries.end - diagonal - 1);
    for (std::int64_t entry = diagonal + 1; entry < entries.end; ++entry) factor[entry] = dense[col[entry]];
    return is_usable(pivot);
  }

  // The dense row holds the finished entries of the row in hand, and zeros elsewhere.
  [[gnu::always_inline]] bool ic0_row(Column row, DenseRow<T> dense) const {
    const Column* col = a.whole.col_idx;
    const auto [first, diagonal] = lower_entries(row);
    T pivot = a.values[diagonal] * (1 + shift);
    for (std::int64_t entry = first; entry < diagonal; ++entry) {
      const Column above = col[entry];
      const Range other = lower_entries(above);
      T sum = a.values[entry];
      if (search_pays(other.size(), entry - first)) {
        sum = subtract_products_by_search(col, factor, {first, entry}, other, sum, form);
      } else {
        for (std::int64_t k = other.begin; k < other.end; ++k) sum -= mirrored(factor[k], form) * dense[col[k]];
      }
      dense[above] = factor[entry] = sum / factor[other.end];
      pivot -= factor[entry] * mirrored(factor[entry], form);
    }
    for (std::int64_t entry = first; entry < diagonal; ++entry) dense[col[entry]] = 0;
    if (is_tiny(pivot, a.values[diagonal])) pivot = mend_last_pivot(a, row, pivot);
    if (form == Form::hermitian) pivot = std::real(pivot);
    const bool usable = is_usable(pivot) && (form == Form::symmetric || std::real(pivot) > 0);
    factor[diagonal] = usable ? std::sqrt(pivot) : pivot;
    return usable;
  }

  // The diagonal is the first of the upper entries, and the end of the lower ones.
  [[nodiscard]] Range lower_entries(Column row) const {
    return {a.whole.row_ptr[row], a.whole.row_ptr[row] + a.length(row)};
  }
  [[nodiscard]] Range upper_entries(Column row) const { return {lower_entries(row).end, a.whole.row_ptr[row + 1]}; }
};

using Chains = std::span<const Wavefronts::Chain>;

// The chains of a level lie too far apart for the processor to foresee the next.
template <class T>
[[gnu::always_inline]] inline void fetch_ahead(const Elimination<T>& work, Chains chains) {
  if (chains.size() <= chains_ahead) return;
  const std::int64_t first = work.a.whole.row_ptr[chains[chains_ahead].begin];
  __builtin_prefetch(work.a.whole.col_idx + first);
  for (const std::int64_t entry : {first, first + 8}) {
    __builtin_prefetch(work.a.values + entry);
    __builtin_prefetch(work.factor + entry, 1);
  }
}

// Factors those rows of the chains that lie before `bad`, and returns the first that fails, or else `bad`.
template <auto FactorRow, class T>
[[gnu::noinline]] Column factor_chains(const Elimination<T> work, Chains chains, Column bad, DenseRow<T> dense) {
  for (std::size_t k = 0; k < chains.size(); ++k) {
    fetch_ahead(work, chains.subspan(k));
    for (Column row = chains[k].begin; row < std::min(chains[k].end, bad); ++row) {
      // Short rows are too quick to be worth a look at the clock each.
      if (row % 256 == 0 || work.a.whole.length(row) > 256) check_interrupt();
      if (!(work.*FactorRow)(row, dense)) bad = row;
    }
  }
  return bad;
}

// A row is computed alike whichever thread takes it, so the factors do not depend on the number of threads.
template <class T>
class Factorisation {
 public:
  Factorisation(const Elimination<T>& work, int threads) : work_(work), order_(work.a, threads) {
    const auto rows = static_cast<std::uint64_t>(work.a.rows());
    width_ = std::min(rows, std::bit_ceil<std::uint64_t>(2 * order_.bandwidth() + 1));
    mask_ = static_cast<std::uint32_t>(std::bit_ceil(width_) - 1);
    dense_.resize(threads_for(workspace_per_entry * work.a.whole.nnz(), std::max<std::int64_t>(width_, 1), threads));
    if (is_shared()) touch_pages();
  }

  [[nodiscard]] bool is_shared() const { return order_.shared_chains() > 0; }

  // Rows after a bad pivot are skipped. Those before it still run, since one of them may be the first.
  template <auto FactorRow>
  std::int64_t run(bool uses_hints = false) {
    std::atomic<Column> first_bad = static_cast<Column>(work_.a.rows());
    order_.run(static_cast<int>(dense_.size()), [&](int member, Chains chains) {
      auto& [values, hints] = dense_[member];
      values.resize(width_, 0);
      if (uses_hints) hints.resize(width_, 0);
      Column known = first_bad.load(std::memory_order_relaxed);
      const Column bad = factor_chains<FactorRow, T>(work_, chains, known, {values.data(), hints.data(), mask_});
      while (bad < known && !first_bad.compare_exchange_weak(known, bad)) continue;
    });
    return first_bad;
  }

 private:
  // The first level would otherwise take every page fault, on however few threads it has.
  void touch_pages() const {
    const auto parts = static_cast<int>(dense_.size());
    parallel_for(parts, [&](int part) {
      const Range rows = balanced_rows(work_.a.whole, part, parts, 2);
      for (std::int64_t row = rows.begin; row < rows.end; row += rows_per_touch) {
        work_.factor[work_.a.diagonal_entry(row)] = 0;
      }
    });
  }

  Elimination<T> work_;
  Wavefronts order_;
  std::uint64_t width_;
  std::uint32_t mask_;
  std::vector<std::pair<Array<T>, Array<Column>>> dense_;  // For each thread.
};

}  // namespace

template <class T>
std::int64_t factor_ilu0(const TriangleMatrix<T>& a, RealOf<T> shift, T* factor, int threads) {
  Factorisation<T> rows({a, shift, factor}, threads);
  // With as many entries above the diagonal as below, a mirror image for each lower one leaves none over.
  const bool may_be_symmetric = 2 * a.nnz() - a.rows() == a.whole.nnz();
  if (may_be_symmetric) {
    const std::int64_t done = rows.is_shared()
                                  ? rows.template run<&Elimination<T>::template symmetric_ilu0_row<false>>(true)
                                  : rows.template run<&Elimination<T>::template symmetric_ilu0_row<true>>(true);
    if (done == a.rows()) return done;
  }
  return rows.template run<&Elimination<T>::ilu0_row>();
}

template <class T>
std::int64_t factor_ic0(const TriangleMatrix<T>& a, RealOf<T> shift, T* factor, int threads, Form form) {
  return Factorisation<T>({a, shift, factor, form}, threads).template run<&Elimination<T>::ic0_row>();
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, factor_ilu0);
SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, factor_ic0);

}  // namespace sparsewise::solvers
