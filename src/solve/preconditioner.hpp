// The contract of a preconditioner. A direct factorisation is one too, which a Krylov method refines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <sparsewise/operator.hpp>
#include <sparsewise/solver.hpp>
#include <string>
#include <string_view>

#include "matrix/matrix.hpp"
#include "ops/kernel.hpp"
#include "solve/pivots.hpp"
#include "solve/properties.hpp"

namespace sparsewise::solvers {

/// What a preconditioner is told beside the matrix. Pointers and tables last only for the constructor.
struct Setup {
  int threads = 1;
  std::int64_t expected_calls = 50;
  bool reproducible = false;
  std::size_t memory_limit = planner::no_limit;
  Shift shift{};
  Table coordinates{};
  Table near_null_space{};
  /// Null if the caller has not computed them.
  const Properties* properties = nullptr;
  /// Above 0 if the caller has put the matrix in a good order, with this many unknowns of each node together.
  int unknowns_per_node = 0;
  /// MINRES wants a definite preconditioner for an indefinite matrix.
  bool definite = false;
  /// A user's wishes for the kernels, such as the effort; or null.
  const Options* kernel_options = nullptr;
};

/// Its constructor takes `(const Matrix<T>& a, const Setup&)`, where `a` is square and its pattern outlives the plan,
/// but not its values. It throws NotApplicable for a matrix that it does not suit. `apply` gives about A⁻¹ x.
template <Scalar T>
class PreconditionerPlan : public Operator<T> {
 public:
  /// `a` has the planned pattern. It keeps what depends on the pattern alone.
  virtual void update_values(const Matrix<T>& a) = 0;
  /// Plans its kernels again if that pays for this many more calls.
  virtual void expect(std::int64_t /*calls*/) {}
  [[nodiscard]] virtual std::size_t bytes() const = 0;
  /// Such as "4 levels, operator complexity 1.3".
  [[nodiscard]] virtual std::string details() const = 0;

  /// Such as ", forward blocks, backward slices".
  [[nodiscard]] virtual std::string kernels() const { return {}; }
  [[nodiscard]] virtual Pivots pivots() const { return {}; }
  /// If not, `apply` may run in place, and on several threads at once.
  [[nodiscard]] virtual bool has_workspace() const { return true; }
};

/// Each file preconditioners/NAME.cpp defines `PreconditionerKind NAME_preconditioner()`, which the build registers.
struct PreconditionerKind {
  template <class T>
  using Maker = std::unique_ptr<PreconditionerPlan<T>> (*)(const Matrix<T>& a, const Setup& setup);

  std::string_view name;
  ByValueType<Maker> makers;
};

template <class Plan, Scalar T>
std::unique_ptr<PreconditionerPlan<T>> make_plan(const Matrix<T>& a, const Setup& setup) {
  return std::make_unique<Plan>(a, setup);
}

/// It declines values of other types. by_parts.hpp extends a real preconditioner to complex values.
template <template <class> class Plan, class Types = ValueTypes>
PreconditionerKind preconditioner_kind(std::string_view name) {
  return {name, {Types{}, []<class T>(T /*type*/) { return make_plan<Plan<T>, T>; }}};
}

std::span<const PreconditionerKind> all_preconditioners();

/// Refuses an unknown name.
const PreconditionerKind& find_preconditioner(std::string_view name);

template <Scalar T>
std::unique_ptr<PreconditionerPlan<T>> make_preconditioner(std::string_view name, const Matrix<T>& a,
                                                           const Setup& setup) {
  return find_preconditioner(name).makers.template get<T>()(a, setup);
}

}  // namespace sparsewise::solvers
