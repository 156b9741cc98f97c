// Prediction for many samples. A tile of dot products serves every machine, and its kernel values every machine
// with the same gamma.
#include <algorithm>
#include <map>

#include "base/tasks.hpp"
#include "base/value_types.hpp"
#include "matrix/check.hpp"
#include "svm/blas.hpp"
#include "svm/ls_svm.hpp"
#include "svm/matrices.hpp"
#include "svm/samples.hpp"

namespace sparsewise::learn::svm {
namespace {

// Large enough that BLAS spends little time copying its operands.
constexpr std::int64_t most_tile_rows = 512;
constexpr std::int64_t tile_cols = 2048;

template <class T>
class Predictor {
 public:
  explicit Predictor(const SvmModel<T>& model)
      : model_(model), samples_{model.samples.data(), model.class_starts.back(), model.features()} {
    for (std::int64_t row = 0; row < samples_.rows; ++row) {
      norms_.push_back(static_cast<T>(loops_.dot(samples_[row], samples_[row], samples_.cols)));
    }
    for (std::size_t k = 0; k < model.machines.size(); ++k) {
      const auto& machine = model.machines[k];
      const T* weights = machine.weights.data();
      const auto add = [&](int label) {
        uses_[label][machine.gamma].push_back({k, weights});
        weights += model.rows_of(label).size();
      };
      for (int label = 0; label < model.classes() && machine.second == model.rest; ++label) add(label);
      if (machine.second == model.rest) continue;
      add(machine.first);
      add(machine.second);
    }
  }

  void predict(const DenseView<T>& x, Range rows, double* margins) const {
    Scratch<T> centred_room;
    Scratch<T> products_room;
    const Block<T> centred = centred_room.matrix(rows.size(), x.cols);
    std::vector<T> norms(rows.size());
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      norms[row] = centre_sample<T>(x, rows.begin + row, model_.centre, centred[row]);
      std::ranges::transform(model_.machines, margins + row * model_.machines.size(), &SvmModel<T>::Machine::bias);
    }
    std::vector<T> values(tile_cols);
    for (const auto& [label, by_gamma] : uses_) {
      const Range own = model_.rows_of(label);
      for (std::int64_t first = own.begin; first < own.end; first += tile_cols) {
        const Range cols{first, std::min(first + tile_cols, own.end)};
        const Block<T> products = products_room.matrix(rows.size(), cols.size());
        dot_products(centred, samples_.part(cols), products, 1);
        for (std::int64_t row = 0; row < rows.size(); ++row) {
          for (const auto& [gamma, uses] : by_gamma) {
            loops_.kernel_row({model_.kernel, model_.degree, gamma}, products[row], norms[row], &norms_[first],
                              cols.size(), values.data());
            for (const Use& use : uses) {
              margins[row * model_.machines.size() + use.machine] +=
                  loops_.dot(values.data(), use.weights + (first - own.begin), cols.size());
            }
          }
        }
      }
    }
  }

 private:
  // A machine's weights for the samples of one class.
  struct Use {
    std::size_t machine;
    const T* weights;
  };

  const SvmModel<T>& model_;
  Loops<T> loops_ = loops<T>();
  Input<T> samples_;
  std::vector<T> norms_;
  std::map<int, std::map<double, std::vector<Use>>> uses_;  // By class and gamma.
};

}  // namespace

template <Scalar T>
std::vector<double> margins(const SvmModel<T>& model, const DenseView<T>& x, int threads, const Progress& progress) {
  check_length("a sample", x.cols, model.features(), "one for each feature");
  require_memory(8.0 * static_cast<double>(x.rows) * static_cast<double>(model.machines.size()), "the margins");
  const int workers = threads_for(x.rows, 32, threads_or_default(threads));
  const blas::SingleThreaded single_threaded;
  const Predictor<T> predictor(model);
  std::vector<double> result(x.rows * model.machines.size());
  const int tiles = static_cast<int>(ceil_div(x.rows, workers * most_tile_rows) * workers);
  for_each_task(tiles, workers, [&](int tile, int worker) {
    if (worker == 0 && progress) progress("predicting", 1.0 * tile / tiles);
    const Range rows = share(x.rows, tile, tiles);
    predictor.predict(x, rows, result.data() + rows.begin * model.machines.size());
  });
  return result;
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, margins);

}  // namespace sparsewise::learn::svm
