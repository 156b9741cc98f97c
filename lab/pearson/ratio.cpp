// The rows of each class are gathered a tile at a time and summed as for Pearson's r, against a constant target. That
// gives each class's mean and spread with the same care for offsets, gaps and extreme values.
#include "pearson/ratio.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "base/memory.hpp"
#include "base/tasks.hpp"
#include "base/value_types.hpp"
#include "matrix/check.hpp"
#include "pearson/tiles.hpp"

namespace sparsewise::learn {
namespace {

// A gathered tile stays in the second-level cache.
constexpr std::int64_t gathered_cells = 65536;
// Of a table stored by rows, this much of a row is read in one go.
constexpr std::int64_t most_slab_columns = 256;
// Of one stored by columns, every class reads the same cache lines, so they are kept few.
constexpr std::int64_t most_strided_columns = 4;

using Members = std::vector<std::vector<std::int64_t>>;  // The rows of each class.
using ByClass = std::vector<std::vector<Moments>>;       // For each class and column; empty for a class without rows.

Members members_of(std::span<const int> labels) {
  Members members;
  for (std::int64_t row = 0; row < std::ssize(labels); ++row) {
    if (labels[row] < 0) continue;
    if (labels[row] >= std::ssize(members)) members.resize(labels[row] + std::size_t{1});
    members[labels[row]].push_back(row);
  }
  return members;
}

template <class T>
bool is_by_rows(const DenseView<T>& x) {
  return std::abs(x.col_stride) <= std::abs(x.row_stride);
}

template <class T>
class ClassSums {
 public:
  // Adds the columns of `x` to those of `classes` from `first` on, of which there are `columns` in all.
  void add(const DenseView<T>& x, const Members& members, ByClass& classes, std::int64_t first, std::int64_t columns) {
    const std::int64_t most_rows = gathered_cells / x.cols;
    classes.resize(std::max(classes.size(), members.size()));
    for (std::size_t label = 0; label < members.size(); ++label) {
      for (std::span<const std::int64_t> left = members[label]; !left.empty();) {
        const auto rows = left.first(std::min(most_rows, std::ssize(left)));
        left = left.subspan(rows.size());
        classes[label].resize(columns);
        constant_.resize(rows.size());
        tiles_.add(gather(x, rows), constant_, classes[label].data() + first);
      }
    }
  }

 private:
  DenseView<T> gather(const DenseView<T>& x, std::span<const std::int64_t> rows) {
    const std::int64_t count = std::ssize(rows);
    cells_.resize(count * x.cols);
    if (x.col_stride == 1) {
      for (std::int64_t k = 0; k < count; ++k) std::copy_n(&x(rows[k], 0), x.cols, &cells_[k * x.cols]);
      return {cells_.data(), count, x.cols};
    }
    for (std::int64_t col = 0; col < x.cols; ++col) {
      for (std::int64_t k = 0; k < count; ++k) cells_[col * count + k] = x(rows[k], col);
    }
    return {cells_.data(), count, x.cols, 1, count};
  }

  Tiles<T> tiles_;
  std::vector<T> cells_;
  std::vector<double> constant_;
};

Correlation ratio_of(const ByClass& classes, std::int64_t col) {
  Moments all;
  int present = 0;
  for (const std::vector<Moments>& own : classes) {
    if (own.empty() || own[col].count == 0) continue;
    all.merge(own[col]);
    ++present;
  }
  if (present < 2 || all.x.spread == 0 || !std::isfinite(all.x.spread)) {
    return {std::numeric_limits<double>::quiet_NaN(), all.count};
  }
  double between = 0;
  for (const std::vector<Moments>& own : classes) {
    if (own.empty() || own[col].count == 0) continue;
    const double step = ((own[col].x.origin - all.x.origin) + (own[col].x.mean - all.x.mean)) / all.x.spread;
    between += static_cast<double>(own[col].count) * step * step;
  }
  return {std::min(std::sqrt(between), 1.0), all.count};
}

}  // namespace

template <Scalar T>
std::vector<Correlation> correlation_ratio(const DenseView<T>& x, std::span<const int> labels, int threads) {
  check_length("the target", labels.size(), x.rows, "one for each row");
  std::vector<Correlation> result(x.cols, {std::numeric_limits<double>::quiet_NaN(), 0});
  if (x.rows == 0 || x.cols == 0) return result;
  const Members members = members_of(labels);
  const int workers = threads_for(x.rows * x.cols, gathered_cells, threads_or_default(threads));
  const std::int64_t width =
      std::min(ceil_div(x.cols, workers), is_by_rows(x) ? most_slab_columns : most_strided_columns);
  std::vector<ClassSums<T>> sums(workers);
  for_each_task(ceil_div(x.cols, width), workers, [&](std::int64_t slab, int worker) {
    const Range cols{slab * width, std::min((slab + 1) * width, x.cols)};
    ByClass classes;
    sums[worker].add(x.part({0, x.rows}, cols), members, classes, 0, cols.size());
    for (std::int64_t col = 0; col < cols.size(); ++col) result[cols.begin + col] = ratio_of(classes, col);
  });
  return result;
}

void RatioStream::add(const DenseView<double>& x, std::span<const int> labels) {
  check_length("the target", labels.size(), x.rows, "one for each row");
  check_length("a row", x.cols, columns_, "one for each column");
  if (x.rows == 0) return;
  const Members members = members_of(labels);
  require_memory(1.0 * sizeof(Moments) * std::ssize(members) * columns_, "the moments of each class and column");
  ClassSums<double> sums;
  for (std::int64_t col = 0; col < x.cols; col += most_slab_columns) {
    sums.add(x.part({0, x.rows}, {col, std::min(col + most_slab_columns, x.cols)}), members, classes_, col, columns_);
  }
}

std::vector<Correlation> RatioStream::correlations() const {
  std::vector<Correlation> result(columns_);
  for (std::int64_t col = 0; col < columns_; ++col) result[col] = ratio_of(classes_, col);
  return result;
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, correlation_ratio);

}  // namespace sparsewise::learn
