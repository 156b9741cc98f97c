// The Monte Carlo answer on a GPU. The samples go over once. Each kernel matrix is made, factored and solved there,
// and only the weights come back.
#include <cmath>

#include "base/value_types.hpp"
#include "cuda/buffer.hpp"
#include "cuda/warp.hpp"
#include "gpu/dense.hpp"
#include "svm/stages.hpp"

namespace sparsewise::cuda::svm {
namespace {

using learn::KernelType;
using namespace learn::svm;

// A block for each row, from its diagonal on.
template <class T>
SW_KERNEL(default_block)
void apply_kernel(T* matrix, int rows, const T* norms, const T* ridges, KernelType type, int degree, T gamma) {
  const int row = block_index();
  T* values = matrix + std::int64_t{row} * rows;
  for (int col = row + thread_index(); col < rows; col += default_block) {
    T value = values[col];
    if (type == KernelType::gaussian) {
      const T squares = col == row ? 0 : norms[row] + norms[col] - 2 * value;
      value = std::exp(-gamma * (squares > 0 ? squares : 0));
    } else if (type == KernelType::polynomial) {
      T base = gamma * value + 1;
      value = 1;
      for (int left = degree; left > 0; left /= 2, base *= base) value *= left % 2 == 1 ? base : 1;
    }
    values[col] = col == row ? value + ridges[row] : value;
  }
}

template <class T>
class Solver {
 public:
  explicit Solver(const learn::svm::Problem<T>& problem)
      : problem_(problem),
        features_(problem.samples.cols),
        samples_(stream_, {problem.samples.data, static_cast<std::size_t>(problem.samples.rows * features_)}) {}

  /// A row for each side.
  [[nodiscard]] std::vector<T> solve(const System& system, const Selection& selection) const {
    const auto rows = static_cast<int>(system.size(selection));
    std::vector<T> weights(std::size_t{1} * system.sides() * rows);
    if (rows == 0) return weights;
    problem_.fill_labels(system, selection, {weights.data(), system.sides(), rows});
    const Buffer<T> rhs(stream_, weights);
    const Buffer<T> matrix = kernel_matrix(system, selection, rows);
    if (!dense_.solve(matrix.data(), rows, rhs.data(), system.sides())) refuse_indefinite(system.parameters);
    stream_.copy(weights.data(), rhs.data(), rhs.bytes());
    for (const T weight : weights) {
      if (!std::isfinite(weight)) refuse_indefinite(system.parameters);
    }
    return weights;
  }

 private:
  [[nodiscard]] Buffer<T> kernel_matrix(const System& system, const Selection& selection, int rows) const {
    const Buffer<T> chosen(stream_, rows * features_);
    std::vector<T> ridges;
    for (const int label : system.classes) {
      const Range own = selection[label];
      stream_.copy(chosen.data() + ridges.size() * features_, samples_.data() + own.begin * features_,
                   own.size() * features_ * sizeof(T));
      ridges.insert(ridges.end(), own.size(), problem_.ridge(system.parameters.regularization, label));
    }
    Buffer<T> matrix(stream_, std::size_t{1} * rows * rows);
    dense_.own_products(chosen.data(), rows, static_cast<int>(features_), matrix.data());
    launch(stream_, {rows, default_block}, apply_kernel<T>, matrix.data(), rows,
           Buffer<T>(stream_, problem_.norms_of(system, selection)).data(), Buffer<T>(stream_, ridges).data(),
           problem_.settings.kernel, problem_.settings.degree, static_cast<T>(system.parameters.gamma));
    return matrix;
  }

  const learn::svm::Problem<T>& problem_;
  Stream stream_;
  Dense<T> dense_{stream_};
  std::int64_t features_;
  Buffer<T> samples_;
};

}  // namespace
}  // namespace sparsewise::cuda::svm

namespace sparsewise::learn::svm {

template <class T>
Weights<T> solve_groups_on_gpu(const learn::svm::Problem<T>& problem, int groups) {
  const cuda::svm::Solver<T> solver(problem);
  const std::size_t systems = problem.systems.size();
  Weights<T> weights(systems);
  for (int group = 0; group < groups; ++group) {
    const Selection selection = group_of(problem.all, group, groups);
    for (std::size_t task = 0; task < systems; ++task) {
      problem.report("training", (group + 1.0 * task / systems) / groups);
      const System& system = problem.systems[task];
      std::vector<T> solution = solver.solve(system, selection);
      store_group<T>(system, problem.all, selection, {solution.data(), system.sides(), system.size(selection)},
                     T{1} / groups, weights[task]);
    }
  }
  return weights;
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, solve_groups_on_gpu);

}  // namespace sparsewise::learn::svm
