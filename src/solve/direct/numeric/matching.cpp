// The assignment problem with costs -log |a_ij|, by shortest augmenting paths. Costs are the values' exponents: that
// is exact enough for pivots, takes no logarithm, and makes ties, which end searches early.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/interrupt.hpp"
#include "base/value_types.hpp"
#include "solve/direct/numeric/scaling.hpp"

namespace sparsewise::solvers::direct {
namespace {

using Cost = std::int64_t;
constexpr int mantissa_bits = 52;
constexpr int no_entry = std::numeric_limits<int>::max();
constexpr Cost unreached = std::numeric_limits<Cost>::max();
constexpr int unmatched = -1;

int cost_of(double size) {
  return size == 0 ? no_entry : -static_cast<int>(std::bit_cast<std::uint64_t>(size) >> mantissa_bits);
}

/// Keeps cost - row price - column price at zero for each match, and nowhere below.
class Matcher {
 public:
  Matcher(const Pattern& a, Array<int> costs)
      : a_(a),
        costs_(std::move(costs)),
        row_prices_(a.rows, 0),
        column_prices_(a.rows, unreached),
        row_of_(a.rows, unmatched),
        column_of_(a.rows, unmatched),
        distances_(a.rows, unreached),
        via_(a.rows),
        dead_(a.rows, 0) {}

  Matching run() {
    set_prices();
    // Staying on the diagonal keeps whatever symmetry the pattern has.
    for (const bool only_diagonal : {true, false}) {
      for (int row = 0; row < a_.rows; ++row) match_freely(row, only_diagonal);
    }
    for (int row = 0; row < a_.rows; ++row) {
      if (row % 64 == 0) check_interrupt();
      if (column_of_[row] == unmatched) augment(row);
    }
    for (int column = 0, row = 0; column < a_.rows; ++column) {
      if (row_of_[column] != unmatched) continue;
      while (column_of_[row] != unmatched) ++row;
      row_of_[column] = row++;
    }
    Array<double> factors(a_.rows);
    // Along a chain the prices can drift beyond what a double holds.
    constexpr Cost most_bits = 200;
    for (int column = 0; column < a_.rows; ++column) {
      const Cost bits = std::clamp(column_prices_[column], -most_bits, most_bits);
      factors[column] = std::bit_cast<double>((bits + 1023) << mantissa_bits);
    }
    return {std::move(row_of_), std::move(factors)};
  }

 private:
  template <class Body>
  void for_entries(int row, const Body& body) const {
    for (std::int64_t entry = a_.row_ptr[row], end = a_.row_ptr[row + 1]; entry < end; ++entry) {
      if (costs_[entry] != no_entry) body(a_.col_idx[entry], costs_[entry] - row_prices_[row]);
    }
  }

  void set_prices() {
    for (int row = 0; row < a_.rows; ++row) {
      Cost least = no_entry;
      for_entries(row, [&](int /*column*/, Cost cost) { least = std::min(least, cost); });
      row_prices_[row] = least;
      for_entries(row, [&](int column, Cost cost) { column_prices_[column] = std::min(column_prices_[column], cost); });
    }
    std::ranges::replace(column_prices_, unreached, 0);
  }

  void match_freely(int row, bool only_diagonal) {
    for_entries(row, [&](int column, Cost cost) {
      if (cost != column_prices_[column] || (only_diagonal && column != row)) return;
      if (column_of_[row] != unmatched || row_of_[column] != unmatched) return;
      column_of_[row] = column;
      row_of_[column] = row;
    });
  }

  void relax(int row, Cost distance) {
    for_entries(row, [&](int column, Cost cost) {
      const Cost through = distance + cost - column_prices_[column];
      if (through >= std::min(distances_[column], shortest_) || dead_[column] != 0) return;
      if (std::exchange(distances_[column], through) == unreached) reached_.push_back(column);
      via_[column] = row;
      if (row_of_[column] == unmatched) {
        shortest_ = through;
        end_ = column;
      } else if (through == distance) {
        nearest_.push_back(column);
      } else {
        queue_.emplace_back(through, column);
        std::ranges::push_heap(queue_, std::greater());
      }
    });
  }

  /// Dijkstra's search for the nearest free column.
  void augment(int root) {
    shortest_ = unreached;
    queue_.clear();
    nearest_.clear();
    reached_.clear();
    relax(root, 0);
    std::size_t taken = 0;
    for (Cost distance = 0; distance < shortest_;) {
      if (taken < nearest_.size()) {
        relax(row_of_[nearest_[taken++]], distance);
        continue;
      }
      if (queue_.empty()) break;
      std::ranges::pop_heap(queue_, std::greater());
      distance = queue_.back().first;
      if (distance == distances_[queue_.back().second]) nearest_.push_back(queue_.back().second);
      queue_.pop_back();
    }
    const bool found = shortest_ != unreached;
    for (const int column : reached_) {
      const Cost distance = std::exchange(distances_[column], unreached);
      // No later search can find a way out through these either.
      if (!found) dead_[column] = 1;
      if (!found || distance >= shortest_) continue;
      column_prices_[column] -= shortest_ - distance;
      row_prices_[row_of_[column]] += shortest_ - distance;
    }
    if (!found) return;
    row_prices_[root] += shortest_;
    for (int column = end_; column != unmatched;) {
      const int row = row_of_[column] = via_[column];
      column = std::exchange(column_of_[row], column);
    }
  }

  const Pattern& a_;
  Array<int> costs_;
  Array<Cost> row_prices_;
  Array<Cost> column_prices_;
  Array<int> row_of_;
  Array<int> column_of_;
  Array<Cost> distances_;
  Array<int> via_;
  Array<std::uint8_t> dead_;
  std::vector<int> reached_;
  std::vector<int> nearest_;  // Columns that are no further than the current one, and so need no sorting.
  std::vector<std::pair<Cost, int>> queue_;
  Cost shortest_ = unreached;
  int end_ = unmatched;
};

}  // namespace

template <Scalar T>
Matching weighted_matching(const Matrix<T>& a) {
  Array<int> costs(a.nnz());
  std::transform(a.values, a.values + a.nnz(), costs.begin(), [](T value) { return cost_of(magnitude(value)); });
  return Matcher(a, std::move(costs)).run();
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, weighted_matching);

}  // namespace sparsewise::solvers::direct
