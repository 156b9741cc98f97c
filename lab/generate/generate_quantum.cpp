// Hamiltonians: Hermitian, and without disorder made of few distinct values.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "generate/generators.hpp"

namespace sparsewise::generators {
namespace {

using Complex = std::complex<double>;
using Terms = std::vector<std::pair<std::int64_t, Complex>>;

constexpr double largest_coupling = 1e6;

// `terms_of(row, terms)` appends a row's columns and values in any order. Terms in one column add up.
template <class TermsOf>
GeneratedComplex build_hamiltonian(std::int64_t rows, double nonzeros_a_row, const TermsOf& terms_of) {
  GeneratedComplex h{rows, rows};
  h.col_idx.reserve(static_cast<std::size_t>(static_cast<double>(rows) * nonzeros_a_row));
  h.values.reserve(h.col_idx.capacity());
  Terms terms;
  for (std::int64_t row = 0; row < rows; ++row) {
    terms.clear();
    terms_of(row, terms);
    std::ranges::sort(terms, {}, &Terms::value_type::first);
    for (const auto& [col, value] : terms) {
      if (std::ssize(h.col_idx) > h.row_ptr.back() && h.col_idx.back() == col) {
        h.values.back() += value;
      } else {
        h.col_idx.push_back(col);
        h.values.push_back(value);
      }
    }
    h.row_ptr.push_back(std::ssize(h.col_idx));
  }
  return h;
}

// A nonzero takes half as much again as a real one.
void require_complex_room(std::int64_t rows, double nonzeros_a_row) { require_room(rows, 1.5 * nonzeros_a_row); }

double random_energy(double width, std::uint64_t seed, std::int64_t site) {
  return width * (random_at(seed, site).uniform() - 0.5);
}

// The states of a chain in rising order. Bit j is set if spin j is up.
class Basis {
 public:
  Basis(int spins, bool half_up) : spins_(spins), half_up_(half_up), choose_(spins + 1) {
    for (int n = 0; n <= spins; ++n) {
      choose_[n].assign(spins + 1, 0);
      choose_[n][0] = 1;
      for (int k = 1; k <= n; ++k) choose_[n][k] = choose_[n - 1][k - 1] + choose_[n - 1][k];
    }
  }

  [[nodiscard]] std::int64_t size() const { return half_up_ ? choose_[spins_][spins_ / 2] : std::int64_t{1} << spins_; }

  // With half of the spins up, these two are the combinatorial number system.
  [[nodiscard]] std::int64_t index_of(std::uint64_t state) const {
    if (!half_up_) return static_cast<std::int64_t>(state);
    std::int64_t index = 0;
    for (int k = 1; state != 0; state &= state - 1, ++k) index += choose_[std::countr_zero(state)][k];
    return index;
  }

  [[nodiscard]] std::uint64_t state_at(std::int64_t index) const {
    if (!half_up_) return index;
    std::uint64_t state = 0;
    for (int spin = spins_ - 1, k = spins_ / 2; k > 0; --spin) {
      if (choose_[spin][k] > index) continue;
      index -= choose_[spin][k--];
      state |= std::uint64_t{1} << spin;
    }
    return state;
  }

 private:
  int spins_;
  bool half_up_;
  std::vector<std::vector<std::int64_t>> choose_;
};

}  // namespace

// H = sum_j (e^(i twist) S+_j S-_(j+1) + h.c.) / 2 + anisotropy Sz_j Sz_(j+1) + h_j Sz_j, on a ring, plus the shift.
GeneratedComplex spinchain(const Recipe& recipe) {
  constexpr int most_spins = 40;
  const int spins = static_cast<int>(recipe.whole("spins", 2, most_spins));
  const Basis basis(spins, recipe.is("sector", "half", "all"));
  const Complex exchange = std::polar(0.5, recipe.number("twist", -2 * std::numbers::pi, 2 * std::numbers::pi));
  const double anisotropy = recipe.number("anisotropy", -largest_coupling, largest_coupling);
  const double shift = recipe.number("shift", -largest_coupling, largest_coupling);
  const double disorder = recipe.number("disorder", 0, largest_coupling);
  std::vector<double> fields(spins);
  for (int spin = 0; spin < spins; ++spin) fields[spin] = random_energy(disorder, recipe.seed(), spin);

  const double nonzeros_a_row = 2 + spins / 2.0;
  require_complex_room(basis.size(), nonzeros_a_row);
  return build_hamiltonian(basis.size(), nonzeros_a_row, [&](std::int64_t row, Terms& terms) {
    const std::uint64_t state = basis.state_at(row);
    double zeeman = 0;
    for (int spin = 0; spin < spins; ++spin) {
      const std::uint64_t own = std::uint64_t{1} << spin;
      const std::uint64_t pair = own | std::uint64_t{1} << (spin + 1) % spins;
      const bool is_up = (state & own) != 0;
      zeeman += is_up ? fields[spin] / 2 : -fields[spin] / 2;
      if (!std::has_single_bit(state & pair)) continue;
      terms.emplace_back(basis.index_of(state ^ pair), is_up ? exchange : std::conj(exchange));
    }
    const std::int64_t aligned_less_opposed = spins - 2 * std::ssize(terms);
    terms.emplace_back(row, anisotropy * static_cast<double>(aligned_less_opposed) / 4 + zeeman + shift);
  });
}

// Hofstadter's square lattice with open edges, in the Landau gauge: a hop from (x, y) to (x, y + 1) has the amplitude
// -e^(2 pi i x flux / period), and one along x has -1.
GeneratedComplex tightbinding(const Recipe& recipe) {
  constexpr std::int64_t longest_period = 1'000'000;
  const std::int64_t side = std::llround(std::sqrt(static_cast<double>(recipe.rows())));
  const std::int64_t flux = recipe.whole("flux", 0, longest_period);
  const std::int64_t period = recipe.whole("period", 1, longest_period);
  const double onsite = recipe.number("onsite", -largest_coupling, largest_coupling);
  const double disorder = recipe.number("disorder", 0, largest_coupling);
  const std::uint64_t seed = recipe.seed();
  std::vector<Complex> hops(side);
  for (std::int64_t x = 0; x < side; ++x) {
    hops[x] = -std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(x * flux % period) / period);
  }

  constexpr double nonzeros_a_row = 5;
  require_complex_room(side * side, nonzeros_a_row);
  return build_hamiltonian(side * side, nonzeros_a_row, [&](std::int64_t site, Terms& terms) {
    const std::int64_t x = site % side;
    if (site >= side) terms.emplace_back(site - side, hops[x]);
    if (x > 0) terms.emplace_back(site - 1, -1);
    terms.emplace_back(site, onsite + random_energy(disorder, seed, site));
    if (x + 1 < side) terms.emplace_back(site + 1, -1);
    if (site + side < side * side) terms.emplace_back(site + side, std::conj(hops[x]));
  });
}

}  // namespace sparsewise::generators
