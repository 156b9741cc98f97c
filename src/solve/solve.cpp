// pcg, cocg, minres, bicgstab and gmres: from a user's arguments to a Krylov solve for each right-hand side.
#include <algorithm>
#include <limits>
#include <optional>
#include <sparsewise/solve.hpp>

#include "base/text.hpp"
#include "base/value_types.hpp"
#include "matrix/block.hpp"
#include "matrix/triangle.hpp"
#include "ops/gpu.hpp"
#include "plan/candidate.hpp"
#include "solve/asymmetry.hpp"
#include "solve/method.hpp"
#include "solve/preconditioner.hpp"
#include "solve/product.hpp"
#include "solve/verdict.hpp"

namespace sparsewise::solvers {
namespace {

// A product that is timed alone finds its vectors in the right caches. Here they have just been on one core,
// and moving them costs more than threads gain on a small matrix.
constexpr std::int64_t nonzeros_per_thread = 100'000;

// A solve that its limit ends sooner was most likely meant to be short, and should not pay for a diagnosis.
constexpr std::int64_t iterations_to_diagnose = 50;

/// An operator of the user's, or a function as one of the given size.
template <Scalar T>
class UsersOperator final : public Operator<T> {
 public:
  UsersOperator(const OperatorRef<T>& given, std::int64_t rows) : given_(given), rows_(rows) {}

  [[nodiscard]] const Operator<T>* get() const {
    return given_.target().index() == 0 ? std::get<0>(given_.target()) : this;
  }

  void apply(std::span<const T> x, std::span<T> y) const override { std::get<1>(given_.target())(x, y); }
  [[nodiscard]] std::int64_t rows() const override { return rows_; }
  [[nodiscard]] std::int64_t cols() const override { return rows_; }

 private:
  const OperatorRef<T>& given_;
  std::int64_t rows_;
};

template <Scalar T>
ViewOf<T> view_in(const MatrixOrOperator<T>& a) {
  return a.index() == 0 ? ViewOf<T>(std::get<0>(a)) : ViewOf<T>(std::get<1>(a));
}

/// The operators of one call, which its right-hand sides share.
template <Scalar T>
class LinearSystem {
 public:
  /// A function takes vectors of `length`.
  LinearSystem(const KrylovMethod& method, const MatrixOrOperator<T>& a, const OperatorRef<T>* preconditioner,
               std::int64_t length, const SolveOptions& options)
      : method_(&method),
        options_(options),
        threads_(planner::checked_threads({.threads = options.threads})),
        control_(control_for(options, std::numeric_limits<RealOf<T>>::epsilon())) {
    if (const auto* given = std::get_if<OperatorRef<T>>(&a)) {
      take_operator(*users_product_.emplace(*given, length).get());
    } else {
      take_matrix(view_in(a));
    }
    if (preconditioner != nullptr) {
      take_preconditioner(*users_preconditioner_.emplace(*preconditioner, rows()).get());
    } else {
      choose_preconditioner();
    }
  }

  [[nodiscard]] std::int64_t rows() const { return operators_.product->rows(); }

  /// `later` more right-hand sides will follow, and are expected to take as long as this one.
  SolveResult solve(std::span<const T> b, std::span<T> x, std::int64_t later) {
    std::int64_t done = 0;
    control_.expect = [&](std::int64_t left) {
      expect(left + later * (left + (done += method_->calls_per_iteration)));
    };
    const KrylovOutcome outcome = krylov_->solve(method_name(), operators_, b, x, control_);
    expect(later * outcome.iterations * method_->calls_per_iteration);

    const PreconditionerPlan<T>* plan = kept_ != nullptr ? &kept_->plan() : own_preconditioner_.get();
    SolveResult result = describe(outcome, "product " + product_kernel() + (plan ? plan->kernels() : ""),
                                  plan ? plan->pivots() : Pivots{});
    const bool was_short = result.reason == StopReason::iteration_limit && result.iterations < iterations_to_diagnose;
    if (!result.converged && method_->needs_symmetry && !was_short) result.message += diagnosis();
    return result;
  }

 private:
  void take_matrix(const ViewOf<T>& view) {
    const std::int64_t nonzeros = std::visit([](const auto& a) { return std::ssize(a.values); }, view);
    threads_ = threads_for(nonzeros, nonzeros_per_thread, threads_);
    const SharedMatrix<T>& a = given_.emplace(view, true, threads_);
    require_square(a.rows, a.cols);
    if constexpr (ComplexScalar<T>) {
      if (method_->name == "pcg" && properties_of(a, threads_).complex_symmetric) method_ = &find_method("cocg");
    }
    krylov_.emplace(a.rows, threads_).set_matrix(a);
    operators_.product_exponent = krylov_->exponent();
    scaled_ = a;
    if (krylov_->exponent() != 0) {
      Array<T> values(a.nnz());
      RowSplit(a.nnz(), threads_).for_each_row([&, scale = PowerOfTwo<T>(krylov_->exponent())](std::int64_t entry) {
        values[entry] = scale(a.values[entry]);
      });
      scaled_ = a.with_canonical_values(std::move(values));
    }
    operators_.product = &product_.emplace(
        *scaled_,
        Options{.expected_calls = 1, .threads = threads_, .reproducible = options_.reproducible, .borrow = true});
  }

  void take_operator(const Operator<T>& a) {
    require_square(a.rows(), a.cols());
    krylov_.emplace(a.rows(), threads_);
    operators_.product = &a;
  }

  void take_preconditioner(const Operator<T>& given) {
    if (given.rows() != rows() || given.cols() != rows()) {
      throw Error(ErrorCode::invalid_argument, concat("the preconditioner has ", given.rows(), " rows and ",
                                                      given.cols(), " columns, but the matrix has ", rows()));
    }
    kept_ = dynamic_cast<const Preconditioner<T>*>(&given);
    if (kept_ == nullptr || kept_->name() != "none") operators_.preconditioner = &given;
  }

  void choose_preconditioner() {
    const bool is_minres = method_->name == "minres";
    Preconditioning kind = options_.preconditioner;
    if (kind == Preconditioning::automatic) kind = given_ && !is_minres ? Preconditioning::ilu0 : Preconditioning::none;
    if (kind == Preconditioning::none) return;
    if (!given_) {
      throw Error(ErrorCode::invalid_argument, concat(name_of(kind), " needs the entries of A, which an operator does ",
                                                      "not give; pass a Preconditioner of the matrix"));
    }
    operators_.preconditioner_exponent = krylov_->exponent();
    operators_.make_preconditioner = [this, kind, is_minres] {
      const Setup setup{.threads = threads_,
                        .expected_calls = 1,
                        .reproducible = options_.reproducible,
                        .shift = options_.shift,
                        .definite = is_minres};
      if (!own_preconditioner_) own_preconditioner_ = make_preconditioner<T>(name_of(kind), *scaled_, setup);
      return own_preconditioner_.get();
    };
  }

  // Multigrid and complete factors may be rounded to single precision, and are then not quite a linear map.
  [[nodiscard]] std::string_view method_name() const {
    constexpr std::string_view linear[] = {"automatic", "none", "jacobi", "ilu0", "ic0"};
    const bool may_vary = std::ranges::count(linear, kept_ ? kept_->name() : name_of(options_.preconditioner)) == 0;
    return method_->name == "gmres" && (options_.flexible || may_vary) ? "fgmres" : method_->name;
  }

  [[nodiscard]] std::string product_kernel() const {
    if (product_) return product_->report().kernel;
    const auto* plan = dynamic_cast<const Spmv<T>*>(operators_.product);
    return plan != nullptr ? plan->report().kernel : "given";
  }

  void expect(std::int64_t calls) {
    if (own_preconditioner_) own_preconditioner_->expect(calls);
    if (product_) product_->expect(calls);
  }

  const std::string& diagnosis() {
    if (diagnosis_) return *diagnosis_;
    const Form form = method_->form;
    diagnosis_ =
        given_ ? remark_on_asymmetry<T>(*given_, form) : remark_on_asymmetry<T>(*operators_.product, form, "operator");
    if (diagnosis_->empty() && operators_.preconditioner != nullptr) {
      diagnosis_ = remark_on_asymmetry<T>(*operators_.preconditioner, form, "preconditioner");
    }
    return *diagnosis_;
  }

  const KrylovMethod* method_;
  const SolveOptions& options_;
  int threads_;
  KrylovControl control_;
  std::optional<SharedMatrix<T>> given_;
  std::optional<SharedMatrix<T>> scaled_;
  std::optional<Product<T>> product_;
  std::unique_ptr<PreconditionerPlan<T>> own_preconditioner_;
  std::optional<UsersOperator<T>> users_product_;
  std::optional<UsersOperator<T>> users_preconditioner_;
  const Preconditioner<T>* kept_ = nullptr;
  KrylovOperators<T> operators_;
  std::optional<Krylov<T>> krylov_;
  std::optional<std::string> diagnosis_;
};

template <Scalar T>
void check_vectors(const BlockView<const T>& b, const BlockView<T>& x, std::int64_t rows) {
  if (b.cols == 1 && x.cols == 1) {
    check_length("b", b.rows, rows, "one for each row");
    check_length("x", x.rows, rows, "one for each row");
  }
  const BlockShape b_shape = checked_block("b", b, rows, b.cols);
  const BlockShape x_shape = checked_block("x", x, rows, b.cols);
  const bool same = b.values.data() == x.values.data() && b.order == x.order && b_shape.stride == x_shape.stride;
  if (same || !blocks_overlap<T>(b.values.data(), b_shape, x.values.data(), x_shape)) return;
  throw Error(ErrorCode::invalid_argument, "b and x overlap in part; give the same array, or separate ones");
}

/// A column of a block: in place if it is contiguous, and otherwise a copy.
template <class T>
class BlockColumn {
 public:
  BlockColumn(const BlockView<T>& block, std::int64_t col, Device device) {
    const bool by_columns = block.order == Order::column_major;
    const std::int64_t stride = block.stride > 0 ? block.stride : by_columns ? block.rows : block.cols;
    if (block.rows == 0) return;
    first_ = block.values.data() + col * (by_columns ? stride : 1);
    step_ = by_columns ? 1 : stride;
    elements_ = {first_, first_ + block.rows};
    if (step_ == 1) return;
    planner::require_cpu(device, "a solve with row-major blocks");
    copy_.resize(block.rows);
    for (std::int64_t row = 0; row < block.rows; ++row) copy_[row] = first_[row * step_];
    elements_ = copy_;
  }

  [[nodiscard]] std::span<T> elements() const { return elements_; }

  void write_back() const
    requires(!std::is_const_v<T>)
  {
    for (std::int64_t row = 0; row < std::ssize(copy_); ++row) first_[row * step_] = copy_[row];
  }

 private:
  T* first_ = nullptr;
  std::int64_t step_ = 1;
  Array<std::remove_const_t<T>> copy_;
  std::span<T> elements_;
};

double larger_or_nan(double a, double b) { return std::isnan(b) ? b : std::max(a, b); }

// The words are those of the column that failed or took longest, and each figure is the worst of all.
template <Scalar T, class Solve>
SolveResult solve_columns(const BlockView<const T>& b, const BlockView<T>& x, Device device, const Solve& solve) {
  SolveResult all{.converged = true, .message = "there is no right-hand side"};
  std::pair<bool, std::int64_t> worst{false, -1};
  for (std::int64_t col = 0; col < b.cols; ++col) {
    const BlockColumn<T> unknowns(x, col, device);
    SolveResult one = solve(BlockColumn<const T>(b, col, device).elements(), unknowns.elements(), b.cols - col - 1);
    unknowns.write_back();
    if (b.cols == 1) return one;
    if (const std::pair rank{!one.converged, one.iterations}; rank > worst) {
      worst = rank;
      all.converged = one.converged;
      all.reason = one.reason;
      all.message = concat("column ", col, " ", one.message);
    }
    all.iterations = std::max(all.iterations, one.iterations);
    all.residual = larger_or_nan(all.residual, one.residual);
    all.scaled_residual = larger_or_nan(all.scaled_residual, one.scaled_residual);
    all.shift = std::max(all.shift, one.shift);
    all.kernels = std::move(one.kernels);
  }
  return all;
}

template <RealScalar T>
SolveResult solve_on_gpu(std::string_view method, const MatrixOrOperator<T>& a, bool has_preconditioner,
                         const BlockView<const T>& b, const BlockView<T>& x, const SolveOptions& options) {
  if (method != "pcg") planner::require_cpu(options.device, method == "bicgstab" ? "BiCGSTAB" : method);
  if (has_preconditioner) planner::require_cpu(options.device, "a kept preconditioner");
  if (std::holds_alternative<OperatorRef<T>>(a)) planner::require_cpu(options.device, "a solve with an operator");
  if (b.cols != 1 || x.cols != 1) check_vectors(b, x, b.rows);
  return solve_columns<T>(b, x, options.device, [&](auto rhs, auto unknowns, std::int64_t /*later*/) {
    return gpu::Operations<T>::pcg(view_in(a), rhs, unknowns, options);
  });
}

}  // namespace
}  // namespace sparsewise::solvers

namespace sparsewise::detail {

template <Scalar T>
SolveResult krylov(std::string_view method, const MatrixOrOperator<T>& a, const OperatorRef<T>* preconditioner,
                   const BlockView<const T>& b, const BlockView<T>& x, const SolveOptions& options) {
  solvers::check_options(options);
  if (options.device != Device::cpu) {
    if constexpr (ComplexScalar<T>) {
      gpu::refuse_complex();
    } else {
      return solvers::solve_on_gpu(method, a, preconditioner != nullptr, b, x, options);
    }
  }
  solvers::LinearSystem<T> system(solvers::find_method(method), a, preconditioner, b.rows, options);
  solvers::check_vectors(b, x, system.rows());
  return solvers::solve_columns<T>(b, x, Device::cpu, [&](auto rhs, auto unknowns, std::int64_t later) {
    return system.solve(rhs, unknowns, later);
  });
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, krylov);

}  // namespace sparsewise::detail
