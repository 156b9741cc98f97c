#include "cuda/device.hpp"
#include "learn/tables.hpp"
#include "pearson/gpu.hpp"
#include "svm/ls_svm.hpp"

namespace sparsewise::test {
namespace {

template <class T>
void check_pearson(std::int64_t rows, std::int64_t cols, bool gaps_in_target) {
  const AwkwardTable<T> table(rows, cols, gaps_in_target);
  table.expect(learn::pearson_on_gpu(table.view(), table.target));
  Array<T> by_columns;
  for (std::int64_t cell = 0; cell < rows * cols; ++cell) by_columns.push_back(table.view()(cell % rows, cell / rows));
  const cuda::Buffer<T> cells = to_device(by_columns);
  table.expect(learn::pearson_on_gpu(learn::DenseView<T>{cells.data(), rows, cols, 1, rows},
                                     to_device<double>(table.target).span()));
}

TEST(GpuPearson, MatchesTheDefinitionInEitherOrder) {
  for (const bool gaps : {false, true}) {
    check_pearson<double>(700, 14, gaps);
    check_pearson<float>(21, 1100, gaps);
    check_pearson<float>(1100, 5, gaps);
  }
  check_pearson<double>(1, 3, false);
}

// The exact machine's margins on its own samples are y - regularization w, which needs no other solver to check.
TEST(GpuSvm, TheExactWeightsSolveTheirSystem) {
  const Clouds<double> clouds(90, 2);
  const learn::svm::Settings settings{.gamma = 0.7, .regularization = 0.3, .groups = 1, .device = Device::cuda};
  const learn::SvmModel<double> model = learn::svm::fit(clouds.view(), clouds.labels, settings).model;
  const auto& weights = model.machines.at(0).weights;
  const learn::DenseView<double> samples{model.samples.data(), 90, clouds.features};
  for (int row = 0; row < samples.rows; ++row) {
    double sum = 0.3 * weights[row];
    for (int other = 0; other < samples.rows; ++other) {
      double squares = 0;
      for (int col = 0; col < samples.cols; ++col) squares += std::pow(samples(row, col) - samples(other, col), 2);
      sum += std::exp(-0.7 * squares) * weights[other];
    }
    EXPECT_NEAR(sum, row < model.class_starts[1] ? 1 : -1, 1e-10);
  }
}

TEST(GpuSvm, EachKernelAndSchemeGivesTheCpusWeights) {
  using learn::KernelType;
  const Clouds<float> clouds(130, 3);
  try {
    learn::svm::fit(clouds.view(), clouds.labels, {.groups = 1});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    GTEST_SKIP() << error.what();  // The GPU's machine may have no OpenBLAS.
  }
  for (const KernelType kernel : {KernelType::gaussian, KernelType::linear, KernelType::polynomial}) {
    learn::svm::Settings settings{.kernel = kernel,
                                  .regularization = 1,
                                  .one_vs_all = kernel == KernelType::linear,
                                  .bias = kernel == KernelType::gaussian,
                                  .groups = 2,
                                  .class_weights = {1, 2, 0.5}};
    if (kernel == KernelType::polynomial) settings.group_share = 0.7;
    const auto expected = learn::svm::fit(clouds.view(), clouds.labels, settings).model.machines;
    settings.device = Device::cuda;
    const auto found = learn::svm::fit(clouds.view(), clouds.labels, settings).model.machines;
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t k = 0; k < found.size(); ++k) {
      EXPECT_THAT(found[k].weights, testing::Pointwise(testing::FloatNear(1e-3F), expected[k].weights));
      EXPECT_NEAR(found[k].bias, expected[k].bias, 1e-3);
    }
  }
}

}  // namespace
}  // namespace sparsewise::test
