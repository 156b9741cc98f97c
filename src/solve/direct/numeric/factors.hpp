// The multifrontal factors of a scaled matrix, in values of type F.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <vector>

#include "solve/direct/numeric/panel.hpp"
#include "solve/direct/numeric/stack.hpp"
#include "solve/direct/symbolic/analysis.hpp"

namespace sparsewise::solvers::direct {

/// Before pivoting, its rows are those that its children delayed, then its node's own, then the tail.
template <class F>
struct Front {
  int inherited = 0;
  int candidates = 0;  ///< The inherited and own rows, which are fully summed.
  int pivots = 0;
  int rows = 0;
  std::array<F*, 2> panels{};           ///< L and Uᵀ, which for LDLᵀ is L again.
  const F* inverse = nullptr;           ///< As in `Panel::Outcome`, like the next two, which may be null.
  const F* couplings = nullptr;         ///<
  std::array<const int*, 2> origins{};  ///<
  const int* places = nullptr;          ///< In the parent's front, of the rows after the pivots.
  std::int64_t offset = 0;              ///< Of its vector in a substitution's workspace.

  [[nodiscard]] Strips<F> panel(int side) const { return {panels[side], 0, candidates}; }
};

template <class F>
class Factors {
 public:
  using Wide = DoubleOf<F>;

  /// The most memory that factorising takes, unless pivots are delayed.
  static double bytes_needed(const Analysis& analysis);

  /// The analysis must outlive them.
  explicit Factors(const Analysis& analysis);

  /// `values` are A's, scaled. It uses the same memory each time. `budget` pays for what delayed pivots add.
  /// The Hermitian form makes LDLᴴ of an analysis with one side.
  void factorise(const F* values, Form form, const Pivoting& pivoting, Budget& budget);

  /// x = A⁻¹ x, in the analysis' order. It works on `x / scale`, whose magnitudes should be about 1.
  void solve(Wide* x, double scale) const;

  [[nodiscard]] std::int64_t null_pivots() const { return null_pivots_; }
  [[nodiscard]] std::int64_t delayed_pivots() const { return delayed_pivots_; }
  [[nodiscard]] std::size_t bytes() const;

 private:
  class Worker;

  void plan_substitutions();
  void forward(int index, const Wide* x, double factor, F* vectors, F* scratch) const;
  void backward(int index, Wide* x, double factor, F* vectors, F* scratch) const;

  const Analysis& analysis_;
  Form form_ = Form::symmetric;
  Dense<F> dense_ = dense_loops<F>();
  std::vector<Front<F>> fronts_;
  Array<F> storage_;
  std::vector<std::int64_t> rooms_;  // Where each subtree's part of the storage starts, and then the shared nodes'.
  std::vector<Stack> extras_;        // For each thread, what pivoting adds.
  std::vector<std::array<Stack, 3>> temporaries_;
  int factorisations_ = 0;
  std::int64_t null_pivots_ = 0;
  std::int64_t delayed_pivots_ = 0;

  // Runs of nodes for the substitutions. Those of one wave depend only on earlier waves.
  std::vector<std::vector<Range>> waves_;
  int solve_threads_ = 1;
  std::int64_t vectors_size_ = 0;
  std::int64_t scratch_size_ = 0;
  mutable std::mutex workspace_mutex_;
  mutable Array<F> workspace_;
};

}  // namespace sparsewise::solvers::direct
