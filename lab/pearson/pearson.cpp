#include "pearson/pearson.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/memory.hpp"
#include "base/tasks.hpp"
#include "base/value_types.hpp"
#include "matrix/check.hpp"
#include "pearson/pearson_sums.hpp"
#include "pearson/tiles.hpp"

namespace sparsewise::learn {
namespace {

constexpr std::int64_t cells_per_thread = 65536;

Correlation correlation_of(const Moments& moments) { return {moments.coefficient(), moments.count}; }

// Each slab of columns is finished while its moments are in the cache. For all columns at once they would take as
// long to write and read as a table of a few dozen rows.
template <class T>
std::vector<Correlation> pearson_by_slabs(const DenseView<T>& x, std::span<const double> target, int threads) {
  check_length("the target", target.size(), x.rows, "one for each row");
  std::vector<Correlation> result(x.cols);
  const int parts = threads_for(x.rows * x.cols, cells_per_thread, threads_or_default(threads));
  parallel_for(parts, [&](int part) {
    const Range own = share(x.cols, part, parts);
    const int slabs = static_cast<int>(ceil_div(own.size(), most_summed_columns));
    Tiles<T> tiles;
    std::vector<Moments> moments;
    for (int slab = 0; slab < slabs; ++slab) {
      const Range some = share(own.size(), slab, slabs);
      const Range cols{own.begin + some.begin, own.begin + some.end};
      moments.assign(cols.size(), {});
      tiles.add(x.part({0, x.rows}, cols), target, moments.data());
      std::ranges::transform(moments, result.begin() + cols.begin, correlation_of);
    }
  });
  return result;
}

}  // namespace

PearsonStream::PearsonStream(std::int64_t columns, int threads)
    : columns_(columns), threads_(threads_or_default(threads)) {}

template <Scalar T>
void PearsonStream::add(const DenseView<T>& x, std::span<const double> target) {
  check_length("the target", target.size(), x.rows, "one for each row");
  check_length("a row", x.cols, std::ssize(columns_), "one for each column");
  if (x.rows == 0 || x.cols == 0) return;
  const int parts = threads_for(x.rows * x.cols, cells_per_thread, threads_);
  if (x.cols >= x.rows || parts == 1) {
    parallel_for(parts, [&](int part) {
      const Range cols = share(x.cols, part, parts);
      Tiles<T>().add(x.part({0, x.rows}, cols), target, columns_.data() + cols.begin);
    });
    return;
  }
  std::vector<std::vector<Moments>> shares(parts, std::vector<Moments>(x.cols));
  parallel_for(parts, [&](int part) {
    const Range rows = share(x.rows, part, parts);
    Tiles<T>().add(x.part(rows, {0, x.cols}), target.subspan(rows.begin, rows.size()), shares[part].data());
  });
  for (const std::vector<Moments>& own : shares) {
    for (std::int64_t col = 0; col < x.cols; ++col) columns_[col].merge(own[col]);
  }
}

std::vector<Correlation> PearsonStream::correlations() const {
  std::vector<Correlation> result(columns_.size());
  std::ranges::transform(columns_, result.begin(), correlation_of);
  return result;
}

template <Scalar T>
std::vector<Correlation> pearson(const DenseView<T>& x, std::span<const double> target, int threads) {
  if (x.rows > 0 && x.cols >= x.rows) return pearson_by_slabs(x, target, threads);
  PearsonStream stream(x.cols, threads);
  stream.add(x, target);
  return stream.correlations();
}

std::vector<std::size_t> rank(std::span<const Correlation> correlations) {
  std::vector<std::size_t> order(correlations.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t col) {
    return std::isnan(correlations[col].r) ? -1 : std::abs(correlations[col].r);
  });
  return order;
}

template void PearsonStream::add(const DenseView<float>&, std::span<const double>);
template void PearsonStream::add(const DenseView<double>&, std::span<const double>);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, pearson);

}  // namespace sparsewise::learn
