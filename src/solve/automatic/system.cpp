#include "solve/automatic/system.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/value_types.hpp"
#include "plan/candidate.hpp"
#include "solve/automatic/words.hpp"
#include "solve/numbering.hpp"
#include "solve/verdict.hpp"

namespace sparsewise::solvers {
namespace {

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorCode::invalid_argument, cause); }

int checked_threads(const SolverOptions& options) {
  check_tolerance("rtol", options.rtol);
  check_tolerance("atol", options.atol);
  if (options.expected_solves < 1) refuse(concat("expected_solves is ", options.expected_solves, "; the least is 1"));
  if (options.max_iterations < 0) refuse(concat("max_iterations is ", options.max_iterations, "; the least is 0"));
  return planner::checked_threads({.threads = options.threads});
}

std::vector<double> checked_copy(const Table& table, std::string_view name) {
  if (table.values.empty()) return {};
  if (table.columns < 1 || table.values.size() % table.columns != 0) {
    refuse(concat(name, " has ", table.values.size(), " values, which do not fill ", table.columns, " columns"));
  }
  const auto bad = std::ranges::find_if(table.values, [](double value) { return !std::isfinite(value); });
  if (bad != table.values.end()) {
    throw Error(ErrorCode::invalid_argument, concat(name, " holds NaN or Inf"),
                {.row = (bad - table.values.begin()) / table.columns});
  }
  return {table.values.begin(), table.values.end()};
}

template <Scalar T>
std::shared_ptr<const SharedPattern> square_pattern(const ViewOf<T>& a, bool borrow, int threads) {
  const auto check = [&](const auto& view) {
    if (view.rows != view.cols) {
      throw Error(ErrorCode::invalid_matrix,
                  concat("a system needs a square matrix, and this one is ", view.rows, " x ", view.cols));
    }
    return std::make_shared<SharedPattern>(checked_shape(view), borrow, threads);
  };
  return std::visit(check, a);
}

}  // namespace

template <Scalar T>
System::System(const ViewOf<T>& a, const SolverOptions& options)
    : options_(options),
      threads_(checked_threads(options)),
      epsilon_(std::numeric_limits<RealOf<T>>::epsilon()),
      pattern_(square_pattern(a, options.borrow, threads_)),
      matrix_(SharedMatrix<DoubleOf<T>>(pattern_)) {
  const std::span<const T> values = std::visit([](const auto& view) { return view.values; }, a);
  take(SharedMatrix<T>(pattern_).with_values(values), options.borrow);
  keep_tables();
}

template <Scalar T>
void System::update_values(std::span<const T> values) {
  take(SharedMatrix<T>(pattern_).with_values(values), false);
}

// Symmetry and zero sums are judged in the caller's precision, whose rounding they carry.
template <Scalar T>
void System::take(const SharedMatrix<T>& a, bool borrow) {
  const Properties found = properties_of(a, threads_);
  if (found.first_row_not_finite) {
    throw Error(ErrorCode::invalid_matrix, "the matrix holds NaN or Inf", {.row = found.first_row_not_finite});
  }
  if constexpr (std::is_same_v<T, DoubleOf<T>>) {
    matrix_ = borrow ? a : a.with_own_values();
  } else {
    Array<DoubleOf<T>> widened(a.nnz());
    parallel_copy(std::span(a.values, a.nnz()), widened.data(), threads_);
    matrix_ = SharedMatrix<DoubleOf<T>>(pattern_).with_canonical_values(std::move(widened));
  }
  properties_ = found;
}

void System::keep_tables() {
  coordinates_ = checked_copy(options_.coordinates, "coordinates");
  near_null_space_ = checked_copy(options_.near_null_space, "near_null_space");
  options_.coordinates.values = coordinates_;
  options_.near_null_space.values = near_null_space_;
  // A table that does not fit is refused whichever method is chosen.
  if (!coordinates_.empty()) find_nodes(pattern(), options_.coordinates);
  if (!near_null_space_.empty() && std::ssize(near_null_space_) != pattern().rows * options_.near_null_space.columns) {
    refuse(concat("near_null_space has ", near_null_space_.size() / options_.near_null_space.columns,
                  " rows, and the matrix has ", pattern().rows));
  }
}

std::vector<std::string> System::findings() const {
  const Properties& found = properties_;
  std::vector<std::string> lines{
      concat(count_of(pattern().rows, "unknown"), " and ", count_of(pattern().nnz(), "nonzero"))};
  const auto note = [&](bool holds, const std::string& line) {
    if (holds) lines.push_back(line);
  };
  const std::string symmetry = !is_complex()             ? "symmetric"
                               : found.complex_symmetric ? "complex symmetric"
                                                         : "Hermitian";
  note(found.symmetric, symmetry);
  note(!found.symmetric && found.symmetric_where_free, symmetry + " apart from the rows that only fix a value");
  note(!found.symmetric_where_free, is_complex() ? "neither Hermitian nor symmetric" : "not symmetric");
  note(found.sign != 0, found.sign > 0 ? "a positive diagonal" : "a negative diagonal");
  note(found.sign == 0 && found.zero_diagonals == 0, "a diagonal of both signs");
  note(found.zero_diagonals > 0, concat(count_of(found.zero_diagonals, "zero"), " on the diagonal"));
  note(found.laplacian, "a graph Laplacian, with or without a diagonal term");
  note(found.symmetric && found.rows_sum_to_zero, "singular: the constants are in its null space");
  note(found.fixed_rows > 0, concat(count_of(found.fixed_rows, "row"), " that only fix a value"));
  note(found.zero_rows > 0, count_of(found.zero_rows, "empty row"));
  const Nodes nodes = find_nodes(pattern(), options_.coordinates);
  note(nodes.unknowns > 1,
       concat(nodes.unknowns, " unknowns a node, ", nodes.by_component ? "numbered by component" : "interleaved"));
  return lines;
}

bool is_same_kind(const Properties& first, const Properties& second) {
  const auto kind = [](const Properties& each) {
    return std::tuple(each.symmetric_where_free, each.complex_symmetric, each.sign, each.zero_diagonals > 0,
                      each.fixed_rows, each.zero_rows, each.symmetric && each.rows_sum_to_zero);
  };
  return kind(first) == kind(second);
}

#define SW_SYSTEM(T)                                               \
  template System::System(const ViewOf<T>&, const SolverOptions&); \
  template void System::update_values(std::span<const T>);
SW_INSTANTIATE(SW_VALUE_TYPES, SW_SYSTEM);

}  // namespace sparsewise::solvers
