// The Python tests compare with scikit-learn. These check the defining equations, under each instruction set.
#include <gtest/gtest.h>
#include <omp.h>

#include <cmath>
#include <filesystem>
#include <sparsewise/error.hpp>

#include "support/instruction_sets.hpp"
#include "svm/blas.hpp"
#include "svm/ls_svm.hpp"
#include "tables.hpp"

namespace sparsewise::learn::svm {
namespace {

using test::Clouds;

// The largest entry of (K + regularization I) w - y / groups, where K links only samples of the same group.
template <class T>
double residual(const SvmModel<T>& model, int groups, const std::vector<double>& class_weights = {}) {
  double worst = 0;
  for (const auto& machine : model.machines) {
    std::vector<int> classes{machine.first, machine.second};
    if (machine.second == model.rest) classes = {0, 1, 2, 3};
    for (int group = 0; group < groups; ++group) {
      SvmModel<T> part = model;
      part.machines = {machine};
      std::vector<std::tuple<int, std::int64_t, T>> members;
      T* weight = part.machines[0].weights.data();
      for (const int label : classes) {
        const Range own = share(model.rows_of(label).size(), group, groups);
        for (std::int64_t k = 0; k < model.rows_of(label).size(); ++k, ++weight) {
          if (k < own.begin || k >= own.end) *weight = 0;
          if (*weight != 0) members.emplace_back(label, model.rows_of(label).begin + k, *weight);
        }
      }
      EXPECT_FALSE(members.empty());
      for (const auto& [label, row, own_weight] : members) {
        std::vector<double> sample(model.centre.begin(), model.centre.end());
        for (std::size_t col = 0; col < sample.size(); ++col) sample[col] += model.samples[row * sample.size() + col];
        const double ridge = machine.regularization / (class_weights.empty() ? 1 : class_weights[label]);
        const double side = (label == machine.first ? 1.0 : -1.0) / groups;
        worst = std::max(worst, std::abs(part.margins(sample)[0] + ridge * own_weight - side));
      }
    }
  }
  return worst;
}

template <class T>
void check_equations(double tolerance) {
  const Clouds<T> clouds(150, 4);
  for (const KernelType kernel : {KernelType::gaussian, KernelType::linear, KernelType::polynomial}) {
    for (const bool one_vs_all : {false, true}) {
      Settings settings{.kernel = kernel, .one_vs_all = one_vs_all, .groups = 1, .threads = 3};
      const SvmModel<T> exact = fit(clouds.view(), clouds.labels, settings).model;
      EXPECT_EQ(exact.machines.size(), one_vs_all ? 4 : 6);
      EXPECT_LT(residual(exact, 1), tolerance);
      const std::vector<double> all = margins(exact, clouds.view(), 3);
      const std::vector<double> last = exact.margins(clouds.row(149));
      for (std::size_t k = 0; k < last.size(); ++k) EXPECT_NEAR(all[149 * last.size() + k], last[k], tolerance);
      settings.groups = 3;
      settings.class_weights = {1, 2, 0.5, 3};
      EXPECT_LT(residual(fit(clouds.view(), clouds.labels, settings).model, 3, settings.class_weights), tolerance);
      settings.refine = true;
      const Fit<T> refined = fit(clouds.view(), clouds.labels, settings);
      EXPECT_TRUE(refined.converged && refined.iterations > 0);
      EXPECT_LT(residual(refined.model, 1, settings.class_weights), tolerance);
    }
  }
}

TEST(LsSvm, SolvesItsEquations) {
  test::for_each_instruction_set([] {
    check_equations<float>(2e-3);
    check_equations<double>(1e-8);
  });
}

TEST(LsSvm, SharesOneLargeSystemAmongThreads) {
  const Clouds<double> clouds(901, 2);
  test::for_each_instruction_set(
      [&] { EXPECT_LT(residual(fit(clouds.view(), clouds.labels, {.threads = 3}).model, 1), 1e-9); });
  EXPECT_LT(residual(fit(clouds.view(), clouds.labels, {.groups = 2, .refine = true, .threads = 3}).model, 1), 1e-8);
}

// The largest entry of the gradient of a compact model's loss, for each sample: K^T (K w + b - y) + regularization L w.
template <class T>
double compact_gradient(const SvmModel<T>& model, const Clouds<T>& clouds) {
  const std::int64_t features = clouds.features;
  double worst = 0;
  for (const auto& machine : model.machines) {
    SvmModel<T> whole = model;
    whole.machines = {machine};
    SvmModel<T> units = model;  // Its margins are the kernel values of the machine's landmarks.
    units.machines.assign(machine.weights.size(), {machine.first, machine.second, machine.gamma});
    std::vector<double> gradient;
    for (int label = 0; label < model.classes(); ++label) {
      if (machine.second != model.rest && label != machine.first && label != machine.second) continue;
      for (std::int64_t row = model.rows_of(label).begin; row < model.rows_of(label).end; ++row) {
        units.machines[gradient.size()].weights.resize(machine.weights.size());
        units.machines[gradient.size()].weights[gradient.size()] = 1;
        std::vector<double> point(model.centre.begin(), model.centre.end());
        for (std::int64_t col = 0; col < features; ++col) point[col] += model.samples[row * features + col];
        gradient.push_back(machine.regularization * (whole.margins(point)[0] - machine.bias));
      }
    }
    double by_bias = 0;
    for (std::int64_t row = 0; row < std::ssize(clouds.labels); ++row) {
      const int label = clouds.labels[row];
      if (machine.second != model.rest && label != machine.first && label != machine.second) continue;
      const double error = whole.margins(clouds.row(row))[0] - (label == machine.first ? 1 : -1);
      const std::vector<double> values = units.margins(clouds.row(row));
      for (std::size_t k = 0; k < values.size(); ++k) gradient[k] += error * values[k];
      by_bias += error;
    }
    gradient.push_back(by_bias);
    for (const double each : gradient) worst = std::max(worst, std::abs(each) / std::ssize(clouds.labels));
  }
  return worst;
}

TEST(LsSvm, ACompactModelMinimisesItsLoss) {
  const Clouds<float> clouds(1400, 3);
  for (const KernelType kernel : {KernelType::gaussian, KernelType::linear, KernelType::polynomial}) {
    for (const bool one_vs_all : {false, true}) {
      const Fit<float> compact = fit(clouds.view(), clouds.labels,
                                     {.kernel = kernel,
                                      .regularization = 20,
                                      .one_vs_all = one_vs_all,
                                      .bias = true,
                                      .landmarks = 20,
                                      .threads = 3});
      EXPECT_TRUE(compact.converged);
      EXPECT_EQ(std::ssize(compact.model.samples), 20 * clouds.features);
      EXPECT_LT(compact_gradient(compact.model, clouds), 2e-3);
    }
  }
}

TEST(LsSvm, NeverPredictsAClassWithoutSamples) {
  Clouds<double> clouds(40, 2);
  for (int& label : clouds.labels) label = 2 * label + 1;
  const SvmModel<double> model = fit(clouds.view(), clouds.labels, {.search = true}).model;
  EXPECT_EQ(model.predict(std::vector{1.3, 0.5, 0.5, 0.5, 0.5}), 1);
  EXPECT_EQ(model.predict(std::vector{0.5, 1.3, 0.5, 0.5, 0.5}), 3);
  const SvmModel<double> compact = fit(clouds.view(), clouds.labels, {.probability = true, .landmarks = 2}).model;
  const std::vector<double> scores = compact.scores(compact.margins(clouds.row(0)));
  EXPECT_NEAR(std::exp(scores[1]) + std::exp(scores[3]), 1, 1e-12);
  EXPECT_EQ(fit(clouds.view(), std::vector(40, 2), {.search = true}).model.predict(clouds.row(0)), 2);
}

void check_stored_form(const Settings& settings, int version) {
  const Clouds<float> clouds(12, 3);
  const SvmModel<float> model = fit(clouds.view(), clouds.labels, settings).model;
  std::string bytes;
  model.write(bytes);
  EXPECT_EQ(bytes[0], version);
  std::string_view whole = bytes;
  const SvmModel<float> read = SvmModel<float>::read(whole);
  EXPECT_EQ(read.scores(read.margins(clouds.row(0))), model.scores(model.margins(clouds.row(0))));
  EXPECT_TRUE(whole.empty());
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    std::string_view cut = std::string_view(bytes).substr(0, place);
    EXPECT_THROW(SvmModel<float>::read(cut), Error);
    std::string damaged = bytes;
    damaged[place] ^= 0x41;
    try {
      std::string_view view = damaged;
      EXPECT_LT(SvmModel<float>::read(view).predict(clouds.row(0)), 3);
    } catch (const Error& error) {
      EXPECT_TRUE(error.code() == ErrorCode::invalid_file || error.code() == ErrorCode::unsupported) << error.what();
    }
  }
}

TEST(LsSvm, ModelsReadBackAndDamageIsRefusedOrHarmless) {
  check_stored_form({}, 1);
  check_stored_form({.landmarks = 5}, 1);
  check_stored_form({.bias = true, .probability = true}, 2);
}

// The suite runs again with an OpenBLAS that is built on OpenMP.
TEST(Blas, HoldingItToOneThreadLeavesOursAsTheyWere) {
  const int before = omp_get_max_threads();
  omp_set_num_threads(5);
  {
    const blas::SingleThreaded single_threaded;
    const auto threads = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); };
    const auto started = threads();
    constexpr int side = 300;
    std::vector<double> a(side * side, 1.0);
    std::vector<double> c(a.size());
    const Block<double> ones{a.data(), side, side};
    blas::multiply<double>(blas::Transposed::neither, 1, ones, ones, 0, {c.data(), side, side});
    EXPECT_EQ(c.back(), side);
    EXPECT_EQ(threads(), started);
    EXPECT_EQ(omp_get_max_threads(), 5);
  }
  EXPECT_EQ(omp_get_max_threads(), 5);
  omp_set_num_threads(before);
}

}  // namespace
}  // namespace sparsewise::learn::svm
