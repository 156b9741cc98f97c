// The public Preconditioner, which keeps the pattern for a plan from the registry.
#include "solve/preconditioner.hpp"

#include <mutex>

#include "base/value_types.hpp"
#include "matrix/shared.hpp"
#include "matrix/triangle.hpp"
#include "ops/trsv/vectors.hpp"
#include "plan/candidate.hpp"

namespace sparsewise {

std::string_view name_of(Preconditioning kind) {
  constexpr std::string_view names[] = {"none", "jacobi", "ilu0", "ic0", "amg", "automatic"};
  return names[static_cast<int>(kind)];
}

std::vector<std::string> preconditioner_names() {
  std::vector<std::string> names;
  for (const solvers::PreconditionerKind& kind : solvers::all_preconditioners()) names.emplace_back(kind.name);
  return names;
}

template <Scalar T>
struct Preconditioner<T>::State {
  State(std::string_view kind, const SharedMatrix<T>& a, const solvers::Setup& setup)
      : name(kind), pattern(a.with_canonical_values(nullptr)), plan(solvers::make_preconditioner<T>(kind, a, setup)) {}

  std::string_view name;
  SharedMatrix<T> pattern;  // It has no values.
  std::unique_ptr<solvers::PreconditionerPlan<T>> plan;
  std::mutex workspace;
};

template <Scalar T>
Preconditioner<T>::Preconditioner(std::string_view name, const ViewOf<T>& a, const PreconditionerOptions& settings,
                                  const Options& options) {
  planner::require_cpu(options.device, "a kept preconditioner");
  name = solvers::find_preconditioner(name).name;
  solvers::check_shift(settings.shift);
  const solvers::Setup setup{.threads = planner::checked_threads(options),
                             .expected_calls = options.expected_calls,
                             .reproducible = options.reproducible,
                             .memory_limit = options.memory_limit > 0 ? options.memory_limit : planner::no_limit,
                             .shift = settings.shift,
                             .coordinates = settings.coordinates,
                             .near_null_space = settings.near_null_space,
                             .definite = settings.definite,
                             .kernel_options = &options};
  const SharedMatrix<T> matrix(a, options.borrow, setup.threads);
  require_square(matrix.rows, matrix.cols);
  state_ = std::make_unique<State>(name, matrix, setup);
}

template <Scalar T>
Preconditioner<T>::Preconditioner(Preconditioner&& other) noexcept = default;

template <Scalar T>
Preconditioner<T>& Preconditioner<T>::operator=(Preconditioner&& other) noexcept = default;

template <Scalar T>
Preconditioner<T>::~Preconditioner() = default;

template <Scalar T>
void Preconditioner<T>::apply(std::span<const T> b, std::span<T> x) const {
  trsv::check_vectors(rows(), b, x);
  if (!plan().has_workspace()) return plan().apply(b, x);
  const std::lock_guard lock(state_->workspace);
  if (b.data() != x.data()) return plan().apply(b, x);
  plan().apply(Array<T>(b.begin(), b.end()), x);
}

template <Scalar T>
void Preconditioner<T>::update_values(std::span<const T> values) {
  state_->plan->update_values(state_->pattern.with_values(values));
}

template <Scalar T>
void Preconditioner<T>::update_matrix(const ViewOf<T>& a) {
  state_->plan->update_values(state_->pattern.with_values_of(a));
}

template <Scalar T>
std::int64_t Preconditioner<T>::rows() const {
  return state_->pattern.rows;
}

template <Scalar T>
std::span<const T> Preconditioner<T>::as_diagonal() const {
  return plan().as_diagonal();
}

template <Scalar T>
std::string_view Preconditioner<T>::name() const {
  return state_->name;
}

template <Scalar T>
double Preconditioner<T>::shift() const {
  return plan().pivots().shift;
}

template <Scalar T>
std::string Preconditioner<T>::details() const {
  return plan().details() + plan().kernels();
}

template <Scalar T>
const solvers::PreconditionerPlan<T>& Preconditioner<T>::plan() const {
  return *state_->plan;
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Preconditioner);

}  // namespace sparsewise
