#include "solve/automatic/strategy.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "solve/direct/direct.hpp"

namespace sparsewise {
namespace solvers {
namespace {

std::string_view needs_one_sign(const System& system) {
  return system.properties().sign != 0 ? "" : "it needs a diagonal of one sign";
}

std::string_view needs_laplacian(const System& system) {
  return system.properties().laplacian ? "" : "it needs a graph Laplacian";
}

std::string_view needs_definite(const System& system) {
  return system.looks_definite() ? "" : "it needs a real symmetric or Hermitian matrix with a diagonal of one sign";
}

std::string_view yields_to_ic0(const System& system) {
  return system.looks_definite() ? "ic0 does the same for less" : "";
}

std::string_view needs_diagonal(const System& system) {
  return system.properties().zero_diagonals == 0 ? "" : "it needs a diagonal with no zeros";
}

std::string_view needs_linking(const System& /*system*/) {
  return direct::is_linked() ? "" : "this program does not link sparsewise::direct";
}

// `measure` times them in this order, and gives each only a few times as long as the best before it.
constexpr std::array all{
    Strategy{"amg", needs_one_sign, 25, 1},    Strategy{"approximate_cholesky", needs_laplacian, 30, 0},
    Strategy{"ic0", needs_definite, 40, 1},    Strategy{"ilu0", yields_to_ic0, 40, 1},
    Strategy{"jacobi", needs_diagonal, 40, 1}, Strategy{direct_name, needs_linking, 3, 0},
};

}  // namespace

std::span<const Strategy> strategies() { return all; }

std::size_t find_strategy(std::string_view name) {
  const auto found = std::ranges::find(all, name, &Strategy::name);
  if (found != all.end()) return found - all.begin();
  throw Error(ErrorCode::invalid_argument,
              concat("no method is called '", name, "'; there are ", join(solver_methods(), ", ")));
}

}  // namespace solvers

std::vector<std::string> solver_methods() {
  std::vector<std::string> names;
  for (const solvers::Strategy& strategy : solvers::strategies()) names.emplace_back(strategy.name);
  return names;
}

}  // namespace sparsewise
