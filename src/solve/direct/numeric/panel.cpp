// Each candidate column is brought up to date in a buffer and tested there, so one that fails has changed nothing
// (as in LAPACK's xLASYF). The other columns get the updates of many pivots at once. The tests are Duff and Reid's.
#include "solve/direct/numeric/panel.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "base/value_types.hpp"
#include "solve/direct/numeric/blocks.hpp"

namespace sparsewise::solvers::direct {
namespace {

// More pivots at once speed the product up, and slow the single columns down.
constexpr int pivots_per_update = 32;

template <class F>
RealOf<F> largest_magnitude(const Array<F>& values, int begin, int end) {
  RealOf<F> largest = 0;
  for (int row = begin; row < end; ++row) largest = std::max(largest, largest_part(values[row]));
  return largest;
}

}  // namespace

template <class F>
const Panel<F>::Outcome& Panel<F>::factorise(const Strips<F>& lower, const Strips<F>& upper, int rows,
                                             const Pivoting& pivoting, int threads) {
  sides_ = {lower, upper};
  rows_ = rows;
  pivoting_ = pivoting;
  threads_ = threads;
  applied_ = outcome_.pivots = outcome_.nulls = 0;
  outcome_.has_swaps = outcome_.has_pairs = false;
  if (std::ssize(column_) < rows) {
    for (Array<F>* buffer : {&column_, &second_, &mixed_, &outcome_.inverse, &outcome_.couplings}) {
      *buffer = Array<F>(2 * whole_strips<F>(rows));
    }
  }
  // Columns that fail go to the end, and get another turn as long as others succeed.
  for (int before = -1; before < outcome_.pivots;) {
    before = outcome_.pivots;
    for (int end = lower.end; outcome_.pivots < end;) {
      if (outcome_.pivots - applied_ >= pivots_per_update) update_rest();
      if (symmetric_ ? try_symmetric_pivot() : try_unsymmetric_pivot()) continue;
      swap_both(outcome_.pivots, --end);
    }
  }
  update_rest();
  return outcome_;
}

// A Hermitian matrix's is real but for rounding.
template <class F>
F Panel<F>::diagonal_of(F computed) const {
  return form_ == Form::hermitian ? std::real(computed) : computed;
}

template <class F>
bool Panel<F>::try_symmetric_pivot() {
  const int k = outcome_.pivots;
  F pivot = 0;
  const RealOf<F> largest = dense_.updated_column(sides_[0], sides_[1], rows_, k, {applied_, k}, column_.data(), pivot);
  // A row that only fixes a value may have a complex diagonal in a matrix that is otherwise Hermitian.
  if (largest > 0) pivot = diagonal_of(pivot);
  const RealOf<F> size = std::max(largest_part(pivot), largest);
  const bool is_null = size <= pivoting_.negligible;
  if (!is_null && !(largest_part(pivot) >= pivoting_.threshold * largest)) return try_pair(pivot);
  outcome_.nulls += static_cast<int>(size <= pivoting_.suspect);
  accept(pivot, column_.data(), column_.data(), is_null);
  return true;
}

template <class F>
bool Panel<F>::try_pair(F diagonal) {
  using Wide = DoubleOf<F>;
  const int k = outcome_.pivots;
  const int partner = largest_candidate();
  if (partner == k || !(largest_part(column_[partner]) > pivoting_.negligible)) return false;
  const Wide b = column_[partner];
  std::swap(column_[k + 1], column_[partner]);
  column_[k + 1] = 0;
  const double first = largest_magnitude(column_, k + 2, rows_);
  // Then the test below could hardly pass, so the swaps are saved.
  if (largest_part(b) < pivoting_.threshold * first) return false;
  swap_both(k + 1, partner);
  F other = 0;
  const double second = dense_.updated_column(sides_[0], sides_[1], rows_, k + 1, {applied_, k}, second_.data(), other);
  const Wide a = diagonal;
  const Wide c = diagonal_of(other);
  const Wide determinant = a * c - b * mirrored(b, form_);
  const double growth =
      std::max(largest_part(c) * first + largest_part(b) * second, largest_part(b) * first + largest_part(a) * second);
  if (!(magnitude(determinant) >= std::max(squared_magnitude(b) / 2, pivoting_.threshold * growth))) {
    swap_both(k + 1, partner);
    return false;
  }
  const std::array inverse{static_cast<F>(c / determinant), static_cast<F>(-b / determinant),  // By columns.
                           static_cast<F>(-mirrored(b, form_) / determinant), static_cast<F>(a / determinant)};
  const Span rows{k / strip_height<F> * strip_height<F>, whole_strips<F>(rows_)};
  std::fill(second_.begin() + rows.begin, second_.begin() + k + 1, F{0});
  for (int j = 0; j < 2; ++j) {
    for (int row = rows.begin; row < rows.end; ++row) {
      mixed_[row] = column_[row] * inverse[2 * j] + second_[row] * inverse[2 * j + 1];
    }
    dense_.set_column(sides_[0], rows_, k + j, mixed_.data(), 1);
    outcome_.inverse[k + j] = inverse[3 * j];
    outcome_.couplings[k + j] = j == 0 ? inverse[1] : 0;
  }
  set_upper_column(k, column_.data(), 1);
  set_upper_column(k + 1, second_.data(), 1);
  outcome_.has_pairs = true;
  outcome_.pivots += 2;
  return true;
}

template <class F>
bool Panel<F>::try_unsymmetric_pivot() {
  const int k = outcome_.pivots;
  F pivot = 0;
  const RealOf<F> largest = dense_.updated_column(sides_[0], sides_[1], rows_, k, {applied_, k}, column_.data(), pivot);
  const RealOf<F> size = std::max(largest_part(pivot), largest);
  const bool is_null = size <= pivoting_.negligible;
  if (!is_null && !(largest_part(pivot) >= pivoting_.threshold * largest)) {
    const int row = largest_candidate();
    if (row == k || !(largest_part(column_[row]) >= pivoting_.threshold * largest)) return false;
    swap_lines(0, k, row);
    std::swap(pivot, column_[row]);
  }
  F unused = 0;
  const RealOf<F> in_row = dense_.updated_column(sides_[1], sides_[0], rows_, k, {applied_, k}, second_.data(), unused);
  // Leaving out a row that still says something would change the solution, so a null column waits for a null row.
  if (is_null && in_row > pivoting_.negligible) return false;
  outcome_.nulls += static_cast<int>(size <= pivoting_.suspect);
  accept(pivot, column_.data(), second_.data(), is_null);
  return true;
}

template <class F>
void Panel<F>::accept(F pivot, const F* column, F* row, bool is_null) {
  const int k = outcome_.pivots++;
  outcome_.inverse[k] = is_null ? 1 : F{1} / pivot;
  outcome_.couplings[k] = 0;
  dense_.set_column(sides_[0], rows_, k, column, is_null ? 0 : outcome_.inverse[k]);
  set_upper_column(k, row, is_null ? 0 : 1);
}

/// It may change `values`.
template <class F>
void Panel<F>::set_upper_column(int column, F* values, F factor) {
  if (ComplexScalar<F> && form_ == Form::hermitian) {
    for (int row = column; row < rows_; ++row) values[row] = conjugate(values[row]);
  }
  dense_.set_column(sides_[1], rows_, column, values, factor);
}

template <class F>
void Panel<F>::update_rest() {
  const Span depth{std::exchange(applied_, outcome_.pivots), outcome_.pivots};
  const Span columns{depth.end, sides_[0].end};
  if (depth.begin == depth.end || columns.begin == columns.end) return;
  const double flops = 2.0 * (depth.end - depth.begin) * (columns.end - columns.begin) * (rows_ - columns.begin);
  for_row_blocks<F>({columns.begin, rows_}, flops, threads_, [&](Span rows) {
    dense_.update(sides_[0], sides_[0], sides_[1], rows, columns, depth, false);
    if (!symmetric_) dense_.update(sides_[1], sides_[1], sides_[0], rows, columns, depth, false);
  });
}

/// The fully summed row with the largest entry in the buffer, or the pivot's own if all are zero.
template <class F>
int Panel<F>::largest_candidate() const {
  const auto begin = column_.begin();
  return static_cast<int>(std::max_element(begin + outcome_.pivots, begin + sides_[0].end,
                                           [](F left, F right) { return largest_part(left) < largest_part(right); }) -
                          begin);
}

template <class F>
void Panel<F>::swap_both(int early, int late) {
  if (early == late) return;
  if (!symmetric_) {
    swap_lines(0, early, late);
    swap_lines(1, early, late);
    return;
  }
  note_swap(0, early, late);
  const auto [lower, scaled] = sides_;
  for (int j = 0; j < early; ++j) std::swap(*lower.at(early, j), *lower.at(late, j));
  for (int j = 0; j < outcome_.pivots; ++j) std::swap(*scaled.at(early, j), *scaled.at(late, j));
  std::swap(*lower.at(early, early), *lower.at(late, late));
  for (int j = early + 1; j < late; ++j) {
    *lower.at(j, early) = mirrored(std::exchange(*lower.at(late, j), mirrored(*lower.at(j, early), form_)), form_);
  }
  *lower.at(late, early) = mirrored(*lower.at(late, early), form_);
  for (int i = late + 1; i < rows_; ++i) std::swap(*lower.at(i, early), *lower.at(i, late));
}

/// Swaps two rows of an unsymmetric front if `side` is 0, and two columns if it is 1. The diagonal is on side 0.
template <class F>
void Panel<F>::swap_lines(int side, int early, int late) {
  note_swap(side, early, late);
  const Strips<F> along = sides_[side];
  const Strips<F> across = sides_[1 - side];
  const auto entry = [&](int line, int j) { return line >= j + side ? along.at(line, j) : across.at(j, line); };
  for (int j = 0; j < rows_; ++j) std::swap(*entry(early, j), *entry(late, j));
}

template <class F>
void Panel<F>::note_swap(int side, int early, int late) {
  if (!std::exchange(outcome_.has_swaps, true)) {
    for (Array<int>& origins : outcome_.origins) {
      origins.resize(sides_[0].end);
      std::iota(origins.begin(), origins.end(), 0);
    }
  }
  std::swap(outcome_.origins[side][early], outcome_.origins[side][late]);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Panel);

}  // namespace sparsewise::solvers::direct
