#include "svm/problem.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sparsewise/error.hpp>

#include "base/tasks.hpp"
#include "base/text.hpp"
#include "base/value_types.hpp"
#include "svm/matrices.hpp"

namespace sparsewise::learn::svm {

Selection selection_of(std::span<const std::int64_t> sizes) {
  Selection selection;
  std::int64_t at = 0;
  for (const std::int64_t size : sizes) {
    selection.push_back({at, at + size});
    at += size;
  }
  return selection;
}

Selection share_of(const Selection& all, double share) {
  std::vector<std::int64_t> sizes;
  for (const Range& rows : all) sizes.push_back(std::llround(std::ceil(share * static_cast<double>(rows.size()))));
  return selection_of(sizes);
}

Selection group_of(const Selection& all, int group, int groups) {
  Selection selection;
  for (const Range& rows : all) {
    const Range own = share(rows.size(), group, groups);
    selection.push_back({rows.begin + own.begin, rows.begin + own.end});
  }
  return selection;
}

std::vector<Range> System::places(const Selection& selection) const {
  std::vector<Range> result;
  std::int64_t at = 0;
  for (const int label : classes) {
    result.push_back({at, at + selection[label].size()});
    at = result.back().end;
  }
  return result;
}

// With a bias, A w + b 1 = y and the weights sum to zero. So w = A^-1 y - b A^-1 1, for the b that makes them do so.
template <class T>
std::vector<double> take_biases(const System& system, Block<T> solution) {
  std::vector<double> biases(system.outputs);
  if (!system.bias || solution.cols == 0) return biases;
  const auto sum = [&](int side) { return std::accumulate(solution[side], solution[side] + solution.cols, 0.0); };
  const double of_ones = sum(system.outputs);
  for (int output = 0; output < system.outputs; ++output) {
    biases[output] = sum(output) / of_ones;
    for (std::int64_t col = 0; col < solution.cols; ++col) {
      solution[output][col] -= static_cast<T>(biases[output] * solution[system.outputs][col]);
    }
  }
  return biases;
}

void refuse_indefinite(const Parameters& parameters) {
  throw Error(ErrorCode::invalid_matrix,
              concat("the kernel matrix overflows, or rounding leaves it indefinite, with a regularization of ",
                     parameters.regularization, "; raise that, scale the features or use double precision"));
}

template <class T>
void Problem<T>::report(std::string_view stage, double done) const {
  if (settings.progress) settings.progress(stage, done);
}

template <class T>
std::vector<T> Problem<T>::norms_of(const System& system, const Selection& selection) const {
  std::vector<T> result;
  for (const int label : system.classes) {
    result.insert(result.end(), norms.begin() + selection[label].begin, norms.begin() + selection[label].end);
  }
  return result;
}

template <class T>
void Problem<T>::fill_labels(const System& system, const Selection& selection, Block<T> labels) const {
  const std::vector<Range> places = system.places(selection);
  for (int output = 0; output < system.outputs; ++output) {
    std::fill_n(labels[output], labels.cols, -1);
    std::fill_n(labels[output] + places[output].begin, places[output].size(), 1);
  }
  if (system.bias) std::fill_n(labels[system.outputs], labels.cols, 1);
}

template <class T>
T Problem<T>::ridge(double regularization, int label) const {
  return static_cast<T>(regularization / settings.weight_of(label));
}

template <class T>
bool Problem<T>::factor(const System& system, const Selection& selection, double regularization, Block<T> matrix,
                        int threads) const {
  const std::vector<Range> places = system.places(selection);
  for (std::size_t k = 0; k < places.size(); ++k) {
    const T added = ridge(regularization, system.classes[k]);
    for (std::int64_t row = places[k].begin; row < places[k].end; ++row) matrix[row][row] += added;
  }
  bool sound = cholesky(matrix, threads);
  // LAPACK need not notice an overflow.
  for (std::int64_t row = 0; row < matrix.rows; ++row) sound = sound && std::isfinite(matrix[row][row]);
  return sound;
}

template <class T>
Products<T>::Products(const Problem<T>& problem, Selection rows, Selection cols, Team team)
    : samples_(problem.samples), symmetric_(cols.empty()), rows_(std::move(rows)), cols_(std::move(cols)) {
  if (symmetric_) cols_ = rows_;
  if (problem.systems.size() == 1) return;
  rooms_.resize(rows_.size());
  within_.resize(rows_.size());
  for_each_task(std::ssize(rows_), team.workers, [&](int label, int /*worker*/) {
    within_[label] = rooms_[label].matrix(rows_[label].size(), cols_[label].size());
    compute(label, label, within_[label], team.threads_each);
  });
}

template <class T>
Block<T> Products<T>::of(const System& system, Scratch<T>& room, int threads) const {
  const std::vector<Range> rows = system.places(rows_);
  const std::vector<Range> cols = system.places(cols_);
  const Block<T> all = room.matrix(rows.back().end, cols.back().end);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = symmetric_ ? i : 0; j < cols.size(); ++j) {
      const Block<T> part = all.part(rows[i], cols[j]);
      if (i != j || within_.empty()) {
        compute(system.classes[i], system.classes[j], part, threads);
        continue;
      }
      const Block<T> kept = within_[system.classes[i]];
      for (std::int64_t row = 0; row < part.rows; ++row) {
        const std::int64_t first = symmetric_ ? row : 0;
        std::copy(kept[row] + first, kept[row] + part.cols, part[row] + first);
      }
    }
  }
  return all;
}

template <class T>
void Products<T>::compute(int row_class, int col_class, Block<T> products, int threads) const {
  if (symmetric_ && row_class == col_class) {
    own_products(samples_.part(rows_[row_class]), products, threads);
  } else {
    dot_products(samples_.part(rows_[row_class]), samples_.part(cols_[col_class]), products, threads);
  }
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, take_biases);
template struct Problem<float>;
template struct Problem<double>;
SW_INSTANTIATE_CLASS(SW_REAL_TYPES, Products);

}  // namespace sparsewise::learn::svm
