// One cycle of algebraic multigrid by smoothed aggregation. The levels are in solve/multigrid.
#include <limits>
#include <optional>
#include <vector>

#include "base/text.hpp"
#include "matrix/permuted.hpp"
#include "solve/by_parts.hpp"
#include "solve/multigrid/hierarchy.hpp"
#include "solve/multigrid/jumps.hpp"
#include "solve/multigrid/modes.hpp"
#include "solve/numbering.hpp"

namespace sparsewise::solvers {
namespace {

void check_suits(const Properties& properties) {
  if (properties.first_row_not_finite) {
    throw Error(ErrorCode::invalid_matrix, "an entry is infinite or NaN", {.row = properties.first_row_not_finite});
  }
  if (properties.zero_diagonals > 0) {
    throw NotApplicable(concat("multigrid needs a diagonal without zeros, and this has ", properties.zero_diagonals));
  }
  if (properties.sign == 0) throw NotApplicable("multigrid needs a diagonal of one sign");
}

/// A caller's table, in the order of the levels.
struct KeptTable {
  std::vector<double> values;
  int columns;

  [[nodiscard]] Table view() const { return {values, columns}; }
};

template <Scalar T>
class Multigrid final : public PreconditionerPlan<T> {
 public:
  Multigrid(const Matrix<T>& a, const Setup& setup)
      : rows_(a.rows),
        threads_(setup.threads),
        memory_limit_(setup.memory_limit),
        definite_(setup.definite),
        properties_(checked(setup.properties != nullptr ? *setup.properties : properties_of(a, threads_))),
        numbering_(setup.unknowns_per_node > 0 ? Numbering{.unknowns_per_node = setup.unknowns_per_node}
                                               : find_numbering(a, setup.coordinates, threads_)),
        coordinates_{numbering_.reordered(setup.coordinates), setup.coordinates.columns},
        near_null_space_{numbering_.reordered(setup.near_null_space), setup.near_null_space.columns} {
    check_least_memory(a);
    set_up(a, properties_);
  }

  void apply(std::span<const T> b, std::span<T> x) const override {
    if (rows_ == 0) return;
    const double factor = definite_ ? properties_.sign : 1;
    hierarchy_->apply(b.data(), x.data(), numbering_.order, factor);
    if (jumps_) jumps_->add(b.data(), x.data(), factor);
  }

  void update_values(const Matrix<T>& a) override {
    const Properties properties = checked(properties_of(a, threads_));
    set_up(a, properties);
    properties_ = properties;
  }

  [[nodiscard]] std::int64_t rows() const override { return rows_; }
  [[nodiscard]] std::int64_t cols() const override { return rows_; }
  [[nodiscard]] std::size_t bytes() const override {
    return (rows_ > 0 ? hierarchy_->bytes() : 0) + (jumps_ ? jumps_->bytes() : 0) +
           bytes_of(numbering_.order, coordinates_.values, near_null_space_.values);
  }
  [[nodiscard]] std::string details() const override {
    if (rows_ == 0) return "multigrid";
    return hierarchy_->details() + (jumps_ ? concat(", ", jumps_->unknowns(), " unknowns at jumps factorised") : "");
  }

 private:
  static Properties checked(const Properties& properties) {
    check_suits(properties);
    return properties;
  }

  /// In float, a small mass term would pass for rounding.
  static bool is_floating(const Properties& properties) {
    return std::is_same_v<T, double> && properties.rows_sum_to_zero && properties.symmetric &&
           properties.fixed_rows == 0 && properties.zero_rows == 0;
  }

  void check_least_memory(const Matrix<T>& a) const {
    const auto least = static_cast<double>(sizeof(float) * (a.nnz() + 8 * a.rows));
    if (least <= static_cast<double>(memory_limit_)) return;
    throw Error(ErrorCode::too_large,
                concat("multigrid needs at least ", bytes_text(least), ", but the memory limit is ",
                       bytes_text(static_cast<double>(memory_limit_))));
  }

  void set_up(const Matrix<T>& a, const Properties& properties) {
    if (rows_ == 0) return;
    auto jumps = multigrid::JumpSolver::make(a, properties, threads_,
                                             memory_limit_ == planner::no_limit ? memory_limit_ : memory_limit_ / 2);
    set_up_levels(a, properties, memory_limit_ - (jumps ? std::min(jumps->bytes(), memory_limit_) : 0));
    jumps_ = std::move(jumps);
  }

  void set_up_levels(const Matrix<T>& a, const Properties& properties, std::size_t memory_limit) {
    std::optional<PermutedMatrix<T>> permuted;
    if (!numbering_.order.empty()) permuted.emplace(a, numbering_.order, threads_);
    const int size = numbering_.unknowns_per_node;
    multigrid::OwnedBlocks storage;
    const multigrid::Blocks blocks = multigrid::in_blocks(permuted ? permuted->matrix() : a, size, threads_, storage);
    if (size > 1) permuted.reset();

    const multigrid::Settings settings{.threads = threads_,
                                       .sign = properties.sign,
                                       .is_symmetric = properties.symmetric_where_free,
                                       .epsilon = std::numeric_limits<T>::epsilon(),
                                       .memory_limit = memory_limit,
                                       .like_signed_share = properties.like_signed_share,
                                       .is_floating = is_floating(properties)};
    const bool is_alike = hierarchy_ && properties.fixed_rows == properties_.fixed_rows &&
                          properties.symmetric_where_free == properties_.symmetric_where_free;
    if (is_alike && hierarchy_->update_values(blocks, settings)) return;
    multigrid::Modes modes = multigrid::modes_for(rows_, size, coordinates_.view(), near_null_space_.view());
    hierarchy_ = multigrid::Hierarchy(blocks, std::move(modes), settings);
  }

  std::int64_t rows_;
  int threads_;
  std::size_t memory_limit_;
  bool definite_;
  Properties properties_;
  Numbering numbering_;
  KeptTable coordinates_;
  KeptTable near_null_space_;
  std::optional<multigrid::Hierarchy> hierarchy_;
  std::unique_ptr<multigrid::JumpSolver> jumps_;
};

}  // namespace

PreconditionerKind amg_preconditioner() { return preconditioner_kind_by_parts<Multigrid>("amg"); }

}  // namespace sparsewise::solvers
