#include "svm/landmarks.hpp"

#include <algorithm>
#include <numeric>

#include "base/tasks.hpp"
#include "base/value_types.hpp"
#include "svm/matrices.hpp"

namespace sparsewise::learn::svm {
namespace {

// Means stand for their neighbourhoods better than samples do: on Fashion-MNIST's validation rows, three steps gain
// two thirds of a point. With ten classes they cost a sixth of the kernel values.
constexpr int steps = 3;

template <class T>
std::vector<std::int64_t> nearest_points(Input<T> samples, Input<T> points, int threads) {
  std::vector<T> halves(points.rows);
  for (std::int64_t k = 0; k < points.rows; ++k) {
    halves[k] = static_cast<T>(loops<T>().dot(points[k], points[k], points.cols) / 2);
  }
  std::vector<std::int64_t> nearest(samples.rows);
  std::vector<Scratch<T>> rooms(threads);
  for_each_task(ceil_div(samples.rows, strip_rows), threads, [&](std::int64_t strip, int worker) {
    const Range rows{strip * strip_rows, std::min((strip + 1) * strip_rows, samples.rows)};
    const Block<T> products = rooms[worker].matrix(rows.size(), points.rows);
    dot_products(samples.part(rows), points, products, 1);
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      std::transform(halves.begin(), halves.end(), products[row], products[row], std::minus());
      nearest[rows.begin + row] = std::min_element(products[row], products[row] + points.rows) - products[row];
    }
  });
  return nearest;
}

// A point that is nearest to no sample stays where it is.
template <class T>
void move_to_means(Input<T> samples, const std::vector<std::int64_t>& nearest, Block<T> points, std::int64_t* members) {
  std::fill_n(members, points.rows, 0);
  for (std::int64_t row = 0; row < samples.rows; ++row) {
    T* point = points[nearest[row]];
    const T share = T{1} / static_cast<T>(++members[nearest[row]]);
    for (std::int64_t col = 0; col < samples.cols; ++col) point[col] += share * (samples[row][col] - point[col]);
  }
}

}  // namespace

Selection share_landmarks(const Selection& all, std::int64_t count) {
  std::vector<std::size_t> smallest_first(all.size());
  std::iota(smallest_first.begin(), smallest_first.end(), 0);
  std::ranges::stable_sort(smallest_first, {}, [&](std::size_t label) { return all[label].size(); });
  std::vector<std::int64_t> sizes(all.size());
  std::int64_t classes_left = std::ssize(all);
  for (const std::size_t label : smallest_first) {
    sizes[label] = std::min(all[label].size(), count / classes_left--);
    count -= sizes[label];
  }
  return selection_of(sizes);
}

template <class T>
Landmarks<T> find_landmarks(const Problem<T>& problem, int threads) {
  Landmarks<T> landmarks{share_landmarks(problem.all, problem.settings.landmarks), problem.samples.cols};
  const std::int64_t count = landmarks.all.back().end;
  landmarks.cells.resize(count * landmarks.features);
  landmarks.members.assign(count, 1);
  for (std::size_t label = 0; label < problem.all.size(); ++label) {
    problem.report("placing landmarks", 1.0 * label / problem.all.size());
    const Input<T> samples = problem.samples.part(problem.all[label]);
    const Block<T> points = Block<T>{landmarks.cells.data(), count, landmarks.features}.part(landmarks.all[label]);
    for (std::int64_t k = 0; k < points.rows; ++k) std::copy_n(samples[k], samples.cols, points[k]);
    for (int step = 0; step < steps && points.rows < samples.rows; ++step) {
      move_to_means<T>(samples, nearest_points<T>(samples, points, threads), points,
                       &landmarks.members[landmarks.all[label].begin]);
    }
  }
  return landmarks;
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, find_landmarks);

}  // namespace sparsewise::learn::svm
