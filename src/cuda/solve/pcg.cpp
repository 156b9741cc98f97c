#include "cuda/solve/pcg.hpp"

#include <utility>

#include "cuda/solve/factors.hpp"
#include "cuda/solve/magnitudes.hpp"
#include "cuda/solve/passes.hpp"
#include "cuda/spmv/problem.hpp"
#include "matrix/triangle.hpp"
#include "ops/trsv/vectors.hpp"
#include "solve/scaling.hpp"
#include "solve/verdict.hpp"

namespace sparsewise::cuda::solvers {
namespace {

namespace common = sparsewise::solvers;

// Plans are made once, for about as many iterations as a large system takes.
constexpr std::int64_t usual_iterations = 300;
// A solve that ends sooner would not repay a graph.
constexpr int batches_before_graph = 1;

Options planning_for(const SolveOptions& options) {
  return {.expected_calls = std::clamp<std::int64_t>(options.max_iterations, 1, usual_iterations),
          .threads = options.threads,
          .device = Device::cuda,
          .reproducible = options.reproducible,
          .borrow = true,
          .stream = options.stream};
}

// The rows' magnitudes come to the host only if the largest or the smallest is far from 1.
template <Scalar T>
int exponent_for(const Stream& stream, const Magnitudes<T>& sizes) {
  using common::is_harmless;
  if (is_harmless(sizes.rough_largest(sizes.row_largest())) && is_harmless(sizes.rough_largest(sizes.weights())))
    return 0;
  return common::exponent_for_matrix<T>(sizes.row_largest().download(stream));
}

template <Scalar T>
class DeviceSystem final : public common::ScaledSystem {
 public:
  DeviceSystem(DeviceMatrix<T> a, std::span<const T> b, std::span<T> x, const SolveOptions& options)
      : a_(std::move(a)),
        options_(options),
        kind_(options.preconditioner == Preconditioning::automatic ? Preconditioning::ilu0 : options.preconditioner),
        sizes_(a_),
        a_exponent_(exponent_for(a_.stream, sizes_)),
        callers_x_(x),
        b_(a_.stream, b),
        r_(a_.stream, a_.rows) {
    if (a_exponent_ != 0) {
      const Buffer<T> given = std::exchange(a_.values, Buffer<T>(a_.stream, a_.values.size()));
      scale_by_power(a_.stream, a_.values, given, a_exponent_);
      sizes_ = Magnitudes<T>(a_);
    }
    spmv::Problem<T> problem(a_, planning_for(options));
    product_ = planner::choose(problem, planning_for(options));
  }

  SolveResult solve() {
    const auto outcome = common::solve_scaled(*this, common::control_for(options_, traits().epsilon));
    return common::describe(outcome, kernels(), factors_ ? factors_->pivots() : Pivots{});
  }

 private:
  [[nodiscard]] Traits traits() const override {
    return {std::numeric_limits<T>::epsilon(), std::numeric_limits<T>::min(), 1};
  }

  double largest_in_b() override { return sizes_.rough_largest(b_); }

  double largest_in_weighted_b(int exponent) override {
    scale_by_power(a_.stream, r_, b_, exponent);
    return sizes_.rough_largest(r_, true);
  }

  Norms load(int exponent) override {
    x_exponent_ = exponent - a_exponent_;
    x_ = Buffer<T>(a_.stream, callers_x_);
    scale_by_power(a_.stream, x_, x_, x_exponent_);
    scale_by_power(a_.stream, b_, b_, exponent);
    return sizes_.norms(b_);
  }

  Norms compute_residual() override {
    for (const int exponent : {-x_exponent_, x_exponent_}) scale_by_power(a_.stream, x_, x_, exponent);
    a_.stream.queue_copy(r_.data(), b_.data(), b_.bytes());
    multiply({x_.data(), r_.data(), -1, 1});
    return sizes_.norms(r_);
  }

  Norms product_magnitudes() override { return sizes_.product_norms(a_, x_); }

  void store() override {
    scale_by_power(a_.stream, x_, x_, -x_exponent_);
    a_.stream.copy(callers_x_.data(), x_.data(), x_.bytes());
  }

  void store_zero() override { a_.stream.copy(callers_x_.data(), b_.data(), b_.bytes()); }

  common::Fault iterate(common::Convergence& convergence) override {
    if (!factors_ && kind_ != Preconditioning::none)
      factors_.emplace(a_, kind_, options_.shift, planning_for(options_));
    const auto p = Buffer<T>::zeros(a_.stream, a_.rows);
    const Buffer<T> q(a_.stream, a_.rows);
    const bool solves = kind_ == Preconditioning::ilu0;
    const Norms units = convergence.units();
    Progress progress{std::pow(convergence.aim() * units.plain, 2), std::pow(convergence.aim() * units.weighted, 2),
                      convergence.iterations(), options_.max_iterations};
    const Passes<T> passes(a_.stream,
                           {a_.rows, x_.data(), r_.data(), p.data(), q.data(), sizes_.weights().data(),
                            factors_ ? factors_->inverse_diagonal() : nullptr, solves},
                           progress);
    const auto queue_batch = [&] {
      for (int queued = 0; queued < batch_iterations; ++queued) {
        if (solves) factors_->solve(r_.data(), q.data());
        passes.update_direction();
        multiply({p.data(), q.data(), 1, 0});
        passes.take_step();
      }
    };
    // What cuSPARSE does within a call varies with its release, and not all of that can be recorded.
    const bool may_record = kernels().find("cusparse") == std::string::npos;
    std::optional<Graph> graph;
    for (int batch = 0; progress.status == Status::running; ++batch) {
      graph ? graph->replay() : queue_batch();
      // The host records the graph while the GPU works on the batch.
      if (may_record && batch == batches_before_graph) graph.emplace(a_.stream, queue_batch);
      progress = passes.progress();
      // The device decides when to stop, so these iterations are only counted and reported.
      while (convergence.iterations() < progress.iterations) {
        const double residual = std::sqrt(progress.squares[convergence.iterations() % batch_iterations]) / units.plain;
        convergence.step(residual, residual);
      }
    }
    if (progress.status == Status::arrived) return std::nullopt;
    if (progress.status == Status::indefinite) return StopReason::indefinite;
    return progress.status == Status::breakdown ? StopReason::breakdown : StopReason::not_finite;
  }

  void multiply(const spmv::Operands<T>& operands) const {
    static_cast<const spmv::Plan<T>&>(*product_.plan).apply(operands);
  }

  [[nodiscard]] std::string kernels() const {
    return "product " + product_.report.kernel + (factors_ ? factors_->kernels() : "");
  }

  DeviceMatrix<T> a_;
  const SolveOptions& options_;
  Preconditioning kind_;
  Magnitudes<T> sizes_;
  int a_exponent_;
  int x_exponent_ = 0;
  std::span<T> callers_x_;
  Buffer<T> b_;
  Buffer<T> r_;
  Buffer<T> x_;
  planner::Choice product_;
  std::optional<Factors<T>> factors_;
};

// A shift is meant for the factors.
bool may_try_jacobi(const SolveOptions& options) {
  return options.preconditioner == Preconditioning::automatic && !options.shift.automatic && options.shift.amount == 0;
}

// ILU(0) takes fewer iterations, but it and its solves go level by level, so Jacobi is usually done first.
// If that does not converge, x is left as it was.
template <Scalar T>
std::optional<SolveResult> try_jacobi(const DeviceMatrix<T>& a, std::span<const T> b, std::span<T> x,
                                      SolveOptions options) {
  options.preconditioner = Preconditioning::jacobi;
  const Buffer<T> guess(a.stream, x);
  try {
    SolveResult result = DeviceSystem<T>(a, b, guess.span(), options).solve();
    if (!result.converged) return std::nullopt;
    a.stream.copy(x.data(), guess.data(), guess.bytes());
    return result;
  } catch (const Error& refusal) {
    if (refusal.code() != ErrorCode::invalid_matrix) throw;  // ILU(0) may get past a zero on the diagonal.
    return std::nullopt;
  }
}

}  // namespace

template <Scalar T>
SolveResult pcg(const ViewOf<T>& a, std::span<const T> b, std::span<T> x, const SolveOptions& options) {
  if (options.preconditioner == Preconditioning::amg)
    throw Error(ErrorCode::unsupported, "multigrid runs only on the CPU");
  if (options.preconditioner == Preconditioning::ic0) {
    throw Error(ErrorCode::unsupported, "IC(0) runs only on the CPU; on a symmetric matrix ILU(0) is the same method");
  }
  DeviceMatrix<T> matrix = Intake<T>(a, planning_for(options)).first_matrix();
  require_square(matrix.rows, matrix.cols);
  sparsewise::trsv::check_vectors(matrix.rows, b, x);
  if (may_try_jacobi(options)) {
    if (std::optional<SolveResult> result = try_jacobi(matrix, b, x, options)) return *std::move(result);
  }
  return DeviceSystem<T>(std::move(matrix), b, x, options).solve();
}

template SolveResult pcg(const ViewOf<float>&, std::span<const float>, std::span<float>, const SolveOptions&);
template SolveResult pcg(const ViewOf<double>&, std::span<const double>, std::span<double>, const SolveOptions&);

}  // namespace sparsewise::cuda::solvers
