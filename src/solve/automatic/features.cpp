#include "solve/automatic/features.hpp"

#include <algorithm>
#include <cmath>

#include "plan/problem.hpp"
#include "solve/direct/direct.hpp"
#include "solve/numbering.hpp"

namespace sparsewise::solvers {

Features features_of(const System& system) {
  const Pattern& a = system.pattern();
  const Properties& found = system.properties();
  const direct::Estimate factors = direct::estimate(a);
  const double rows = std::max(static_cast<double>(a.rows), 1.0);
  const double work = std::max(work_of(a), 1.0);
  const double row_length = std::max(static_cast<double>(a.nnz()) / rows, 1.0);
  const double triangles = found.symmetric_where_free ? 1 : 2;
  const auto flag = [](bool holds) { return holds ? 1.0 : 0.0; };
  return {
      {planner::work_feature, work},
      {"nnz_avg", row_length},
      {"hub_ratio", static_cast<double>(found.longest_row) / row_length},
      {"node_unknowns", static_cast<double>(find_nodes(a).unknowns)},
      {"definite", flag(found.symmetric_where_free && found.sign != 0)},
      {"one_sign", flag(found.sign != 0)},
      {"laplacian", flag(found.laplacian)},
      {"asymmetry", found.asymmetry},
      {"zero_diagonals", static_cast<double>(found.zero_diagonals) / rows},
      {"off_diagonal_weight", found.off_diagonal_weight},
      {"like_signed_share", found.like_signed_share},
      {"balanced_share", found.balanced_share},
      {"row_sum_decades", -found.row_sum_decades},
      {"diagonal_decades",
       found.least_diagonal > 0 ? std::log10(found.largest_diagonal) - std::log10(found.least_diagonal) : 0},
      {"separator_exponent", factors.exponent},
      {"diameter", rows / std::max(factors.separator, 1.0)},
      {"factor_entries", triangles * factors.work.entries / work},
      {"factor_flops", triangles * factors.work.flops / work},
  };
}

}  // namespace sparsewise::solvers
