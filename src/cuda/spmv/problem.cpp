#include "cuda/spmv/problem.hpp"

#include <array>

#include "cuda/planned.hpp"
#include "features/picture.hpp"
#include "ops/gpu.hpp"
#include "ops/models.hpp"
#include "ops/spmv/reference.hpp"

namespace sparsewise::cuda::spmv {
namespace {

// Beyond these, the lanes of `csr` would mostly wait for a few long rows.
constexpr double even_variation = 1;
constexpr double even_excess = 256;
// Slices save a third of the bytes or so, and packing them takes some tens of calls.
constexpr double even_padding = 1.5;
constexpr std::int64_t calls_worth_packing = 100;

double work_of(const DevicePattern& a) { return a.nnz() + 2.0 * a.rows; }

template <Scalar T>
class Engine final : public DeviceEngine<detail::SpmvEngine<T>, Plan<T>> {
 public:
  Engine(const ViewOf<T>& a, Transpose transpose, const Options& options, const Stopwatch& started = {})
      : Engine::DeviceEngine(a, transpose, options) {
    this->choose_first(started);
  }

  void apply(const T* x, T* y, T alpha, T beta) const override {
    const DevicePattern& a = this->pattern();
    if (a.cols > 0) a.stream.require_reachable("x", x);
    if (a.rows > 0) a.stream.require_reachable("y", y);
    if (alpha == 0) return scale(a.stream, y, a.rows, beta);
    this->launch(Operands<T>{x, y, alpha, beta});
  }

 private:
  [[nodiscard]] std::unique_ptr<planner::Problem> problem(const DeviceMatrix<T>& a,
                                                          const Options& options) const override {
    return std::make_unique<Problem<T>>(a, options);
  }
  void update_kernel(const DeviceMatrix<T>& a) override { this->plan().update_values(a); }
};

}  // namespace

template <Scalar T>
Problem<T>::Problem(DeviceMatrix<T> a, const Options& options)
    : cuda::Problem(a.stream, options),
      a_(std::move(a)),
      calls_(options.expected_calls),
      lengths_(row_statistics(a_.stream, a_.arrays(), a_.nnz())) {}

template <Scalar T>
planner::Outline Problem<T>::outline() const {
  const double seconds = launch_seconds + work_of(a_) * (sizeof(T) + sizeof(int)) / memory_bytes_per_second;
  planner::Outline outline = outline_of(models::cuda_spmv, planner::infos_of(kernels()), seconds, a_.bytes());
  const bool even =
      lengths_.deviation <= even_variation * lengths_.mean && lengths_.longest <= lengths_.mean + even_excess;
  const bool sliced = even && calls_ >= calls_worth_packing && lengths_.slice_slots <= even_padding * a_.nnz();
  outline.favourite = sliced ? "sell" : (even ? "csr" : "adaptive");
  return outline;
}

template <Scalar T>
Features Problem<T>::features() {
  Features features = row_features(a_, lengths_, work_of(a_), sizeof(T));
  features.insert(features.end(), {{"row_longest", static_cast<double>(lengths_.longest)},
                                   {"slice_padding", lengths_.slice_slots / std::max(a_.nnz(), 1)},
                                   {"twin_rows", lengths_.twins},
                                   {"shifted_rows", lengths_.shifted},
                                   {"near_rows", lengths_.narrow}});
  return features;
}

template <Scalar T>
Features Problem<T>::extra_features() {
  return features_beyond(features(), *find_operation("spmv").problem(std::array<AnyView, 1>{host().view()}, {}));
}

template <Scalar T>
Picture Problem<T>::picture(int side) {
  return take_picture(matrix_of(host()), side);
}

template <Scalar T>
std::unique_ptr<planner::Plan> Problem<T>::build(std::size_t kernel, const Resources& resources) {
  return build_kernel(kernels()[kernel], a_, resources);
}

template <Scalar T>
void Problem<T>::run(planner::Plan& plan) {
  if (x_.size() == 0) x_ = trial_vector<T>(a_.stream, a_.cols);
  if (y_.size() == 0) y_ = Buffer<T>(a_.stream, a_.rows);
  static_cast<Plan<T>&>(plan).apply({x_.data(), y_.data(), 1, 0});
}

template <Scalar T>
bool Problem<T>::is_correct(planner::Plan& plan) {
  y_ = Buffer<T>::ones(a_.stream, a_.rows);
  run(plan);
  return sparsewise::spmv::is_product(matrix_of(host()), x_.download(a_.stream).data(), y_.download(a_.stream).data());
}

template <Scalar T>
const Csr<T, int>& Problem<T>::host() {
  return host_ ? *host_ : host_.emplace(a_.download());
}

Operation operation() {
  const auto make = []<class T>(const ViewOf<T>& a, const ViewOf<T>* /*b*/, const Options& options) {
    return std::make_unique<Problem<T>>(Intake<T>(a, options).first_matrix(), options);
  };
  return operation_of<kernels>("spmv", make);
}

SW_INSTANTIATE_CLASS(SW_REAL_TYPES, Problem);

}  // namespace sparsewise::cuda::spmv

namespace sparsewise::gpu {

template <RealScalar T>
std::unique_ptr<detail::Engine<T>> plan_spmv(const ViewOf<T>& a, Transpose transpose, const Options& options) {
  return std::make_unique<cuda::spmv::Engine<T>>(a, transpose, options);
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, plan_spmv);

}  // namespace sparsewise::gpu
