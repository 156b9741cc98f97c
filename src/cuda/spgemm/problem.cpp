#include "cuda/spgemm/problem.hpp"

#include <array>
#include <tuple>

#include "cuda/transposition.hpp"
#include "ops/gpu.hpp"
#include "ops/models.hpp"
#include "ops/spgemm/problem.hpp"
#include "plan/planner.hpp"

namespace sparsewise::cuda::spgemm {
namespace {

constexpr double seconds_per_product = 0.05e-9;

/// A matrix-matrix product on a GPU, as the planner sees it. Building a kernel computes the product, and a call
/// recomputes its values.
template <Scalar T>
class Problem final : public cuda::Problem {
 public:
  Problem(Factors<T> factors, const Options& options)
      : cuda::Problem(factors.a.stream, options), factors_(std::move(factors)) {
    const auto sizes = [](const DevicePattern& each) { return Pattern{each.rows, each.cols, {}}; };
    sparsewise::spgemm::check_inner_sizes(sizes(factors_.a), sizes(factors_.b), "A", "B");
  }

  [[nodiscard]] planner::Outline outline() const override {
    const auto& [a, b] = factors_;
    const double seconds = 3 * round_trip_seconds + work() * seconds_per_product;
    const std::size_t kept_bytes = a.row_ptr.data() == b.row_ptr.data() ? device_bytes(a) : device_bytes(a, b);
    planner::Outline outline = outline_of(models::cuda_spgemm, planner::infos_of(kernels()), seconds, kept_bytes);
    outline.favourite = reproducible() ? "ordered" : "binned";
    outline.calls_in_setup = 1;
    outline.feature_seconds = 2 * round_trip_seconds;
    return outline;
  }

  Features features() override {
    const auto& [a, b] = factors_;
    Features features = row_features(a, row_statistics(a.stream, a.arrays(), a.nnz()), work(), sizeof(T));
    const RowStatistics lengths = row_statistics(b.stream, b.arrays(), b.nnz());
    features.insert(features.end(), {{"cols", static_cast<double>(b.cols)},
                                     {"b_row_mean", lengths.mean},
                                     {"b_row_max", static_cast<double>(lengths.longest)}});
    return features;
  }

  Features extra_features() override {
    const Csr<T, int> a = factors_.a.download();
    const Csr<T, int> b = factors_.b.download();
    return features_beyond(features(),
                           *find_operation("spgemm").problem(std::array<AnyView, 2>{a.view(), b.view()}, {}));
  }

  std::unique_ptr<planner::Plan> build(std::size_t kernel, const Resources& resources) override {
    return build_kernel(kernels()[kernel], factors_, resources);
  }

  void run(planner::Plan& plan) override { static_cast<Plan<T>&>(plan).refill(factors_); }

  bool is_correct(planner::Plan& plan) override {
    if (!reference_) {
      const Csr<T, int> a = factors_.a.download();
      const Csr<T, int> b = factors_.b.download();
      reference_.emplace(sparsewise::spgemm::Operands<T>{
          {matrix_of(a), matrix_of(b), {}, 0, 1, {}}, a.values.data(), b.values.data()});
    }
    const DeviceMatrix<T>& c = static_cast<Plan<T>&>(plan).result();
    if (!reference_->matches(matrix_of(c.download()))) return false;
    c.stream.fill_bytes(c.values.data(), 0xff, c.values.bytes());
    run(plan);
    return reference_->matches(matrix_of(c.download()));
  }

 private:
  // As if every row of B were as long as the mean.
  [[nodiscard]] double work() const { return factors_.a.nnz() * factors_.b.mean_length() + 16.0 * factors_.a.rows; }

  Factors<T> factors_;
  std::optional<sparsewise::spgemm::Reference> reference_;
};

template <Scalar T>
bool are_the_same_arrays(const ViewOf<T>& a, const ViewOf<T>& b) {
  const auto identity = [](const auto& view) {
    const auto place = [](auto array) { return std::pair<const void*, std::size_t>(array.data(), array.size_bytes()); };
    return std::tuple(view.rows, view.cols, place(view.row_ptr), place(view.col_idx), place(view.values));
  };
  return std::visit(identity, a) == std::visit(identity, b);
}

template <Scalar T>
std::shared_ptr<const Intake<T>> take_in(const char* name, const ViewOf<T>& factor, const Options& options) {
  return sparsewise::spgemm::naming(name, [&] { return std::make_shared<const Intake<T>>(factor, options); });
}

template <Scalar T>
class Engine final : public detail::SpgemmEngine<T> {
 public:
  Engine(const ViewOf<T>& a, const ViewOf<T>& b, const Options& options, const Stopwatch& started = {})
      : a_(take_in<T>("A", a, options)), b_(are_the_same_arrays<T>(a, b) ? a_ : take_in<T>("B", b, options)) {
    const DeviceMatrix<T> left = a_->fleeting_matrix();
    Problem<T> problem({left, b_ == a_ ? left : b_->fleeting_matrix()}, options);
    choice_ = planner::choose(problem, options, started);
    if (std::holds_alternative<CsrView<T, std::int32_t>>(a)) return;
    const DeviceMatrix<T>& c = chosen().result();
    wide_row_ptr_ = converted<std::int64_t, int>(c.stream, c.row_ptr.span());
    wide_col_idx_ = converted<std::int64_t, int>(c.stream, c.col_idx.span());
    choice_.report.bytes += device_bytes(wide_row_ptr_, wide_col_idx_);
  }

  void update_values(std::span<const T> a_values, std::span<const T> b_values) override {
    chosen().refill({a_->with_values(a_values), b_->with_values(b_values)});
  }

  void update_matrices(const ViewOf<T>& a, const ViewOf<T>& b) override {
    chosen().refill({sparsewise::spgemm::naming("A", [&] { return a_->with_values_of(a); }),
                     sparsewise::spgemm::naming("B", [&] { return b_->with_values_of(b); })});
  }

  [[nodiscard]] ViewOf<T> result() const override {
    const DeviceMatrix<T>& c = chosen().result();
    if (wide_row_ptr_.size() == 0) {
      return CsrView<T, std::int32_t>{c.rows, c.cols, c.row_ptr.span(), c.col_idx.span(), c.values.span()};
    }
    return CsrView<T, std::int64_t>{c.rows, c.cols, wide_row_ptr_.span(), wide_col_idx_.span(), c.values.span()};
  }

  [[nodiscard]] const Report& report() const override { return choice_.report; }

 private:
  [[nodiscard]] Plan<T>& chosen() const { return static_cast<Plan<T>&>(*choice_.plan); }

  std::shared_ptr<const Intake<T>> a_;
  std::shared_ptr<const Intake<T>> b_;  // The same for a square, which is then checked and copied once.
  planner::Choice choice_;
  Buffer<std::int64_t> wide_row_ptr_;
  Buffer<std::int64_t> wide_col_idx_;
};

}  // namespace

Operation operation() {
  const auto make = []<class T>(const ViewOf<T>& a, const ViewOf<T>* b, const Options& options) {
    const DeviceMatrix<T> left = Intake<T>(a, options).first_matrix();
    const DeviceMatrix<T> right = b != nullptr ? Intake<T>(*b, options).first_matrix() : Transposition(left)(left);
    return std::make_unique<Problem<T>>(Factors<T>{left, right}, options);
  };
  return operation_of<kernels>("spgemm", make, 2);
}

}  // namespace sparsewise::cuda::spgemm

namespace sparsewise::gpu {

template <RealScalar T>
std::unique_ptr<detail::SpgemmEngine<T>> plan_spgemm(const ViewOf<T>& a, const ViewOf<T>& b, const Options& options) {
  [[maybe_unused]] const cuda::Stream opened;  // A missing GPU is no fault of either matrix.
  return std::make_unique<cuda::spgemm::Engine<T>>(a, b, options);
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, plan_spgemm);

}  // namespace sparsewise::gpu
