// What the stages of training share.
#pragma once

#include <span>
#include <vector>

#include "svm/block.hpp"
#include "svm/loops.hpp"
#include "svm/ls_svm.hpp"

namespace sparsewise::learn::svm {

/// Some rows of each class. A class's samples lie together in random order, so any run of them is a random choice.
using Selection = std::vector<Range>;

/// Classes of these sizes, one after another.
Selection selection_of(std::span<const std::int64_t> sizes);

/// The same for a share of each class, rounded up.
Selection share_of(const Selection& all, double share);

/// One of `groups` equal shares of each class.
Selection group_of(const Selection& all, int group, int groups);

struct Parameters {
  double gamma = 0;
  double regularization = 0;
};

/// Machines with one kernel matrix: a pair of classes, or each class against the rest.
struct System {
  std::vector<int> classes;
  int outputs = 1;  ///< Output k is positive for `classes[k]`.
  bool bias = false;
  Parameters parameters{};

  /// The right-hand sides: the labels of each output, and for a bias one more that is all ones.
  [[nodiscard]] int sides() const { return outputs + (bias ? 1 : 0); }
  /// Where each class's selected samples lie among the system's.
  [[nodiscard]] std::vector<Range> places(const Selection& selection) const;
  [[nodiscard]] std::int64_t size(const Selection& selection) const { return places(selection).back().end; }
};

/// Either each worker takes whole systems, or all threads share each one.
struct Team {
  int workers = 1;
  int threads_each = 1;
  double spare_bytes = 0;  ///< What the memory limit leaves each worker for keeping kernel values.
};

template <class T>
struct Problem {
  const Settings& settings;
  Input<T> samples;
  std::vector<T> norms{};  ///< Squared.
  Selection all{};
  std::vector<System> systems{};

  [[nodiscard]] Kernel kernel(double gamma) const { return {settings.kernel, settings.degree, gamma}; }
  void report(std::string_view stage, double done) const;

  [[nodiscard]] std::vector<T> norms_of(const System& system, const Selection& selection) const;
  /// Plus and minus one, with a row for each side.
  void fill_labels(const System& system, const Selection& selection, Block<T> labels) const;
  /// What the regularization adds to the diagonal for this class.
  [[nodiscard]] T ridge(double regularization, int label) const;
  /// Regularises a kernel matrix and replaces it by its Cholesky factor. False if rounding has left it indefinite.
  [[nodiscard]] bool factor(const System& system, const Selection& selection, double regularization, Block<T> matrix,
                            int threads) const;
};

/// Turns the solutions for a system's sides into the weights of its outputs, in place. Returns each output's bias.
template <class T>
std::vector<double> take_biases(const System& system, Block<T> solution);

/// Refuses a system that could not be factored or solved.
[[noreturn]] void refuse_indefinite(const Parameters& parameters);

/// The dot products between two selections, from which come the kernel values for any gamma. Those within a class
/// serve every pair that the class is in, so they are computed once and kept.
template <class T>
class Products {
 public:
  /// Without `cols`, it is the upper triangle of `rows` against themselves.
  Products(const Problem<T>& problem, Selection rows, Selection cols, Team team);
  /// That triangle for one system alone, so nothing is kept.
  Products(Input<T> samples, const Selection& rows) : samples_(samples), symmetric_(true), rows_(rows), cols_(rows) {}

  [[nodiscard]] Block<T> of(const System& system, Scratch<T>& room, int threads) const;

 private:
  void compute(int row_class, int col_class, Block<T> products, int threads) const;

  Input<T> samples_;
  bool symmetric_;
  Selection rows_;
  Selection cols_;
  std::vector<Scratch<T>> rooms_;
  std::vector<Block<T>> within_;
};

}  // namespace sparsewise::learn::svm
