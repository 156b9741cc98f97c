#include "solve/automatic/attempt.hpp"

#include "base/text.hpp"
#include "solve/numbering.hpp"

namespace sparsewise::solvers {
namespace {

// Round figures for one core, which only have to tell a second from a minute.
constexpr double flops_per_second = 4e10;
constexpr double bytes_per_second = 1.5e10;
constexpr std::int64_t iterations_like_a_setup = 20;

// A packed copy of a large matrix takes fresh pages, which cost several times what the planner expects on a virtual
// machine, and as much memory again. So its product stays plain until this many calls are in view.
std::int64_t calls_to_plan_for(const Pattern& a, std::int64_t calls) {
  constexpr std::int64_t large = 2'000'000;
  constexpr std::int64_t least_calls = 150;
  return a.nnz() >= large && calls < least_calls ? 1 : calls;
}

std::string_view krylov_method_for(const System& system, const Strategy& strategy) {
  if (strategy.name == direct_name) return "fgmres";
  if (system.looks_definite()) return "pcg";
  if (system.properties().complex_symmetric) return "cocg";
  return system.properties().symmetric_where_free && strategy.name == "jacobi" ? "minres" : "bicgstab";
}

}  // namespace

double factorisation_seconds(const direct::Work& work, int threads) { return work.flops / flops_per_second / threads; }

template <Scalar V>
Attempt<V>::Attempt(const System& system, const Strategy& strategy, std::int64_t solves, double most_seconds)
    : system_(system),
      solves_(solves),
      krylov_(system.pattern().rows, system.threads()),
      krylov_method_(krylov_method_for(system, strategy)) {
  const SolverOptions& options = system.options();
  Setup setup{.threads = system.threads(),
              .expected_calls = solves * strategy.usual_iterations,
              .reproducible = options.reproducible,
              .memory_limit = options.memory_limit > 0 ? options.memory_limit : planner::no_limit,
              .shift = {.automatic = true},
              .coordinates = options.coordinates,
              .near_null_space = options.near_null_space,
              .properties = &system.properties(),
              .definite = krylov_method_ == "minres"};
  std::vector<double> coordinates;
  std::vector<double> near_null_space;
  if (strategy.reorders_from > 0 && solves >= strategy.reorders_from) {
    Numbering numbering = find_numbering(system.pattern(), options.coordinates, setup.threads);
    setup.unknowns_per_node = numbering.unknowns_per_node;
    if (!numbering.order.empty()) {
      setup.coordinates.values = coordinates = numbering.reordered(options.coordinates);
      setup.near_null_space.values = near_null_space = numbering.reordered(options.near_null_space);
      permuted_.emplace(system.matrix<V>(), std::move(numbering.order), setup.threads);
    }
  }
  const SharedMatrix<V> a = matrix();
  if (strategy.name == direct_name) {
    const double most_flops = most_seconds * flops_per_second * setup.threads;
    auto factors = direct::factorise<V>(a, setup, {.expected_solves = solves, .most_flops = most_flops});
    factorisation_ = factors.get();
    preconditioner_ = std::move(factors);
  } else {
    preconditioner_ = make_preconditioner<V>(strategy.name, a, setup);
  }
  product_.emplace(a, product_options(calls_to_plan_for(a, setup.expected_calls)));
  krylov_.set_matrix(a);
}

template <Scalar V>
SharedMatrix<V> Attempt<V>::matrix() const {
  return permuted_ ? SharedMatrix<V>(permuted_->matrix()) : system_.matrix<V>();
}

template <Scalar V>
Options Attempt<V>::product_options(std::int64_t calls) const {
  return {.expected_calls = calls,
          .threads = system_.threads(),
          .reproducible = system_.options().reproducible,
          .borrow = true};
}

template <Scalar V>
template <class Body>
void Attempt<V>::in_own_numbering(std::span<const V> b, std::span<V> x, const Body& body) {
  if (!permuted_) return body(b, x);
  permuted_b_.resize(b.size());
  permuted_x_.resize(x.size());
  permuted_->permute(b.data(), permuted_b_.data());
  permuted_->permute(x.data(), permuted_x_.data());
  body(permuted_b_, permuted_x_);
  permuted_->unpermute(permuted_x_.data(), x.data());
}

template <Scalar V>
KrylovOutcome Attempt<V>::solve(std::span<const V> b, std::span<V> x, KrylovControl control) {
  const Properties& found = system_.properties();
  control.sign = found.sign < 0 ? -1 : 1;
  control.eliminates_fixed_rows = found.fixed_rows > 0 && factorisation_ == nullptr;
  control.expect = [this](std::int64_t calls) {
    product_->expect(calls_to_plan_for(system_.pattern(), calls * solves_));
    preconditioner_->expect(calls * solves_);
  };
  KrylovOutcome outcome;
  in_own_numbering(b, x, [&](std::span<const V> own_b, std::span<V> own_x) {
    outcome = krylov_.solve(krylov_method_, {&*product_, preconditioner_.get()}, own_b, own_x, control);
  });
  return outcome;
}

template <Scalar V>
void Attempt<V>::precondition(std::span<const V> x, std::span<V> y) {
  in_own_numbering(x, y, [&](std::span<const V> from, std::span<V> to) { preconditioner_->apply(from, to); });
}

template <Scalar V>
void Attempt<V>::take_new_values() {
  is_stale_ = true;
  if (permuted_) permuted_->update_values(system_.matrix<V>());
  const SharedMatrix<V> a = matrix();
  product_->update_values(a);
  krylov_.set_matrix(a);
}

template <Scalar V>
void Attempt<V>::refresh() {
  preconditioner_->update_values(matrix());
  is_stale_ = false;
}

template <Scalar V>
bool Attempt<V>::strengthen() {
  if (factorisation_ != nullptr) return factorisation_->strengthen(matrix());
  return std::exchange(krylov_method_, "fgmres") != "fgmres";
}

template <Scalar V>
double Attempt<V>::setup_cost(double seconds) const {
  if (!system_.options().reproducible) return seconds;
  const double arithmetic =
      factorisation_ != nullptr ? factorisation_seconds(factorisation_->work(), system_.threads()) : 0;
  return arithmetic + iteration_cost(iterations_like_a_setup, 0);
}

template <Scalar V>
double Attempt<V>::iteration_cost(std::int64_t iterations, double seconds) const {
  if (!system_.options().reproducible) return seconds;
  const Pattern& a = system_.pattern();
  const double moved = static_cast<double>(preconditioner_->bytes()) +
                       (sizeof(V) + sizeof(Column)) * static_cast<double>(a.nnz() + 8 * a.rows);
  return static_cast<double>(iterations) * moved / bytes_per_second / system_.threads();
}

template <Scalar V>
std::size_t Attempt<V>::bytes() const {
  return (permuted_ ? permuted_->bytes() : 0) + bytes_of(permuted_b_, permuted_x_) + preconditioner_->bytes() +
         product_->report().bytes + krylov_.bytes();
}

template <Scalar V>
std::string Attempt<V>::details() const {
  const std::string own = preconditioner_->details();
  return concat(krylov_method_, own.empty() ? "" : "; ", own, permuted_ ? "; reordered" : "");
}

SW_INSTANTIATE_CLASS(SW_SOLVER_TYPES, Attempt);

}  // namespace sparsewise::solvers
