// The norm that is minimised is |D r|, with D = max(1 / |b|, W / |W b|) in each row. It bounds both the plain and the
// scaled relative residual, and exceeds the larger by at most √2. In either alone, the other could stay large.
#include "solve/arnoldi.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "base/value_types.hpp"

namespace sparsewise::solvers {
namespace {

// Classical Gram-Schmidt reads the basis twice, and each cancellation multiplies its loss of orthogonality. Once the
// bound on that loss passes this, every step is done a second time.
constexpr double tolerable_loss = 1e-3;

// A cycle that leaves this share of the residual would only be repeated by the next.
constexpr double stalled_share = 0.9999;

/// Minimises |norm e₁ - H y| as the Hessenberg matrix H grows, by Givens rotations.
template <Scalar Wide>
class LeastSquares {
 public:
  explicit LeastSquares(double norm) : rhs_(1, norm) {}

  [[nodiscard]] std::size_t size() const { return columns_.size(); }
  [[nodiscard]] double residual() const { return std::abs(rhs_.back()); }

  /// Refuses a column whose part outside the span of the others is no longer than `negligible`.
  bool add_column(std::vector<Wide> column, double below, double negligible) {
    for (std::size_t k = 0; k < size(); ++k) rotations_[k].apply(column[k], column[k + 1]);
    const double pivot = std::hypot(std::abs(column.back()), below);
    if (pivot <= negligible) return false;
    rotations_.push_back({column.back() / pivot, below / pivot});
    column.back() = pivot;
    rhs_.push_back(0);
    rotations_.back().apply(rhs_[size()], rhs_.back());
    columns_.push_back(std::move(column));
    return true;
  }

  [[nodiscard]] std::vector<Wide> solution() const {
    std::vector<Wide> y(rhs_.begin(), rhs_.end() - 1);
    for (std::size_t k = size(); k-- > 0;) {
      y[k] /= columns_[k][k];
      for (std::size_t above = 0; above < k; ++above) y[above] -= columns_[k][above] * y[k];
    }
    return y;
  }

 private:
  struct Rotation {
    Wide cosine;
    double sine;

    void apply(Wide& upper, Wide& lower) const {
      const Wide rotated = conjugate(cosine) * upper + sine * lower;
      lower = cosine * lower - sine * upper;
      upper = rotated;
    }
  };

  std::vector<Wide> rhs_;
  std::vector<Rotation> rotations_;
  std::vector<std::vector<Wide>> columns_;  // Of the triangular factor.
};

template <Scalar T>
class Gmres {
  using Real = RealOf<T>;
  using Wide = DoubleOf<T>;

 public:
  Gmres(Iteration<T>& solve, bool flexible)
      : solve_(solve), passes_(solve.passes()), flexible_(flexible), d_(solve.real_vector()), basis_{solve.r()} {
    const Norms units = solve.convergence().units();
    const auto plain = static_cast<Real>(1 / units.plain);
    const auto scaled = static_cast<Real>(std::min<double>(1 / units.weighted, std::numeric_limits<Real>::max()));
    solve.split().for_each_row(
        [=, d = d_, w = solve.weights()](std::int64_t row) { d[row] = std::max(plain, scaled * w[row]); });
  }

  Fault run() {
    for (double norm = norm_of_r();;) {
      if (const Fault fault = fault_in<T>(1, norm)) return fault;
      LeastSquares<Wide> problem(norm);
      const Fault fault = build_basis(problem);
      update_x(problem.solution());
      if (fault || !goes_on_) return fault;
      if (problem.residual() > stalled_share * norm) return StopReason::breakdown;
      solve_.refresh_residual();
      // If the true residual has not followed, rounding is in the way.
      const double before = std::exchange(norm, norm_of_r());
      if (norm >= before || norm <= solve_.convergence().aim()) return std::nullopt;
    }
  }

 private:
  static constexpr double epsilon = std::numeric_limits<Real>::epsilon();

  [[nodiscard]] double norm_of_r() const { return std::sqrt(passes_.squares(solve_.r(), d_).weighted); }

  T* element(std::vector<T*>& vectors, std::size_t index) {
    if (index == vectors.size()) vectors.push_back(solve_.vector());
    return vectors[index];
  }

  Fault build_basis(LeastSquares<Wide>& problem) {
    const std::size_t most = std::min<std::int64_t>(solve_.control().restart, solve_.split().rows());
    double length = problem.residual();
    double loss = epsilon;
    for (std::size_t k = 0; k < most && goes_on_; ++k) {
      passes_.combine(basis_[k], 1 / length, {});
      T* z = element(preconditioned_, flexible_ ? k : 0);
      T* w = element(basis_, k + 1);
      solve_.precondition_or_weigh(basis_[k], z);
      solve_.multiply(z, w);

      std::vector<Wide> column(k + 1);
      const auto [before, after] = orthogonalise(w, column);
      if (!std::isfinite(before)) return StopReason::not_finite;
      length = after;
      loss *= before / after;
      const bool is_last = after * problem.residual() <= solve_.convergence().aim() * before;
      if (loss > tolerable_loss && !is_last) length = orthogonalise(w, column).second;
      if (!problem.add_column(std::move(column), length, epsilon * before)) return StopReason::breakdown;
      goes_on_ = solve_.convergence().step(problem.residual(), problem.residual());
    }
    return std::nullopt;
  }

  /// Takes the first basis vectors out of `w`, and adds their shares to `column`. Returns its norm before and after.
  std::pair<double, double> orthogonalise(T* w, std::vector<Wide>& column) const {
    std::vector<Term<T>> terms(column.size());
    for (std::size_t k = 0; k < terms.size(); ++k) terms[k].vector = basis_[k];
    const double before = passes_.project(w, d_, terms);
    for (std::size_t k = 0; k < terms.size(); ++k) {
      column[k] += terms[k].factor;
      terms[k].factor = -terms[k].factor;
    }
    return {std::sqrt(before), std::sqrt(passes_.combine_weighted(w, 1, terms, d_))};
  }

  void update_x(const std::vector<Wide>& y) {
    // After a single product, the one preconditioned vector is still there.
    const bool has_preconditioned = flexible_ || y.empty() || basis_.size() == 2;
    std::vector<Term<T>> terms(y.size());
    for (std::size_t k = 0; k < y.size(); ++k) terms[k] = {y[k], has_preconditioned ? preconditioned_[k] : basis_[k]};
    if (!has_preconditioned) {
      T* sum = basis_[y.size()];
      passes_.combine_weighted(sum, 0, terms, nullptr);
      solve_.precondition_or_weigh(sum, preconditioned_[0]);
      terms = {{1, preconditioned_[0]}};
    }
    passes_.combine_weighted(solve_.x(), 1, terms, nullptr);
  }

  Iteration<T>& solve_;
  const Passes<T>& passes_;
  bool flexible_;
  Real* d_;
  std::vector<T*> basis_;  // The first is the residual's own vector.
  std::vector<T*> preconditioned_;
  bool goes_on_ = true;
};

}  // namespace

template <Scalar T>
Fault minimise_residual(Iteration<T>& solve, bool flexible) {
  return Gmres<T>(solve, flexible).run();
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, minimise_residual);

}  // namespace sparsewise::solvers
