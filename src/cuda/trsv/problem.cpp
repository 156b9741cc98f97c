#include "cuda/trsv/problem.hpp"

#include <cmath>

#include "cuda/planned.hpp"
#include "ops/gpu.hpp"
#include "ops/models.hpp"
#include "ops/trsv/problem.hpp"
#include "ops/trsv/reference.hpp"

namespace sparsewise::cuda::trsv {
namespace {

// A level takes a trip through the last cache. Until they are counted, there are as many as a cubic grid has.
constexpr double level_seconds = 1e-6;

double work_of(const DevicePattern& a) { return a.nnz() + 4.0 * a.rows; }

template <Scalar T>
class Engine final : public DeviceEngine<detail::TrsvEngine<T>, Plan<T>> {
 public:
  Engine(const ViewOf<T>& a, Triangle triangle, Diagonal diagonal, Transpose transpose, const Options& options,
         const Stopwatch& started = {})
      : Engine::DeviceEngine(a, transpose, options),
        lower_((triangle == Triangle::lower) == (transpose == Transpose::no)),
        unit_(diagonal == Diagonal::unit) {
    std::visit([](const auto& view) { require_square(view.rows, view.cols); }, a);
    this->choose_first(started);
  }

  void apply(const T* b, T* x) const override {
    if (this->pattern().rows == 0) return;
    this->pattern().stream.require_reachable("b", b);
    this->pattern().stream.require_reachable("x", x);
    this->launch(b, x);
  }

 private:
  [[nodiscard]] std::unique_ptr<planner::Problem> problem(const DeviceMatrix<T>& a,
                                                          const Options& options) const override {
    const DeviceTriangle<T> part(a, lower_, unit_);
    part.check_diagonal();
    return std::make_unique<Problem<T>>(part, options);
  }

  void update_kernel(const DeviceMatrix<T>& a) override {
    DeviceTriangle<T> part = this->plan().triangle();
    part.whole = a;
    part.check_diagonal();
    this->plan().update_values(part);
  }

  bool lower_;
  bool unit_;
};

}  // namespace

template <Scalar T>
struct HostTriangle {
  explicit HostTriangle(const DeviceTriangle<T>& a) : csr(a.whole.download()), index(matrix_of(csr), a.lower, a.unit) {}

  [[nodiscard]] TriangleMatrix<T> matrix() const { return {index.pattern(), csr.values.data()}; }

  Csr<T, int> csr;
  TriangleIndex index;
};

template <Scalar T>
planner::Outline Problem<T>::outline() const {
  const DeviceMatrix<T>& a = a_.whole;
  const double seconds = 2 * launch_seconds + 3 * std::cbrt(a.rows) * level_seconds +
                         work_of(a) * (sizeof(T) + sizeof(int)) / memory_bytes_per_second;
  planner::Outline outline =
      outline_of(models::cuda_trsv, planner::infos_of(kernels()), seconds, device_bytes(a, a.values, a_.inner));
  outline.favourite = "chunks";
  return outline;
}

template <Scalar T>
Features Problem<T>::features() {
  const DeviceMatrix<T>& a = a_.whole;
  Features features = row_features(a, row_statistics(a.stream, a.arrays(), a.nnz()), work_of(a), sizeof(T));
  const auto levels = static_cast<double>(a_.levels().count);
  features.insert(features.end(), {{"levels", levels},
                                   {"level_rows", a.rows / std::max(levels, 1.0)},
                                   {"level_entries", a.nnz() / std::max(levels, 1.0)}});
  return features;
}

template <Scalar T>
Features Problem<T>::extra_features() {
  sparsewise::trsv::Problem<T> on_cpu(host().matrix(), 0, true, {});
  return features_beyond(features(), on_cpu);
}

template <Scalar T>
std::unique_ptr<planner::Plan> Problem<T>::build(std::size_t kernel, const Resources& resources) {
  return build_kernel(kernels()[kernel], a_, resources);
}

template <Scalar T>
void Problem<T>::run(planner::Plan& plan) {
  if (b_.size() == 0) b_ = trial_vector<T>(a_.whole.stream, a_.whole.rows);
  if (x_.size() == 0) x_ = Buffer<T>(a_.whole.stream, a_.whole.rows);
  static_cast<Plan<T>&>(plan).apply(b_.data(), x_.data());
}

template <Scalar T>
bool Problem<T>::is_correct(planner::Plan& plan) {
  const Stream& stream = a_.whole.stream;
  x_ = Buffer<T>::ones(stream, a_.whole.rows);
  run(plan);
  return sparsewise::trsv::is_solution(host().matrix(), b_.download(stream).data(), x_.download(stream).data());
}

template <Scalar T>
const HostTriangle<T>& Problem<T>::host() {
  if (!host_) host_ = std::make_shared<HostTriangle<T>>(a_);
  return *host_;
}

Operation operation() {
  const auto make = []<class T>(const ViewOf<T>& a, const ViewOf<T>* /*b*/, const Options& options) {
    DeviceTriangle<T> part(Intake<T>(a, options).first_matrix(), true, false);
    part.unit = part.singular_row().has_value();
    return std::make_unique<Problem<T>>(std::move(part), options);
  };
  return operation_of<kernels>("trsv", make);
}

SW_INSTANTIATE_CLASS(SW_REAL_TYPES, Problem);

}  // namespace sparsewise::cuda::trsv

namespace sparsewise::gpu {

template <RealScalar T>
std::unique_ptr<detail::Engine<T>> plan_trsv(const ViewOf<T>& a, Triangle triangle, Diagonal diagonal,
                                             Transpose transpose, const Options& options) {
  return std::make_unique<cuda::trsv::Engine<T>>(a, triangle, diagonal, transpose, options);
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, plan_trsv);

}  // namespace sparsewise::gpu
