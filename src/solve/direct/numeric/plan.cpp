// From a caller's matrix to scaled factors, and from a right-hand side to a solution.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "solve/direct/direct.hpp"
#include "solve/direct/numeric/factors.hpp"
#include "solve/direct/numeric/scaling.hpp"

namespace sparsewise::solvers::direct {
namespace {

constexpr std::int64_t rows_per_thread = 10'000;
// Entries are numbered in 32 bits, also in A + Aᵀ.
constexpr std::int64_t most_entries = std::numeric_limits<int>::max() / 2;

Pivoting pivoting_of(Way way, std::int64_t rows) {
  // What is left of a null pivot is a sum of rounding errors from all rows.
  const double noise = std::numeric_limits<double>::epsilon() * (4 + 4 * std::sqrt(static_cast<double>(rows)));
  // Where coefficients jump, the errors of the large ones outweigh that.
  const double suspect = std::min(1e-8, 16 * noise * std::sqrt(static_cast<double>(rows)));
  constexpr double float_noise = std::numeric_limits<float>::epsilon();
  if (way == Way::reduced) return {.threshold = 0.01, .negligible = float_noise, .suspect = float_noise};
  if (way == Way::full) return {.threshold = 0.001, .negligible = noise, .suspect = suspect};
  // A pivot may be that small and yet right, which the way before has then got wrong.
  return {.threshold = 0.1, .negligible = 1e-60, .suspect = suspect};
}

/// Single precision halves the arithmetic and the page faults, and takes three or four solves instead of one.
Way fastest_way(double flops, double real_entries, std::int64_t solves) {
  constexpr double least_flops = 1e9;  // A failure would cost more than is gained, and small matrices are often nasty.
  constexpr double flops_per_entry_and_solve = 150;
  const double more_solving = flops_per_entry_and_solve * real_entries * static_cast<double>(solves);
  return flops > std::max(least_flops, more_solving) ? Way::reduced : Way::full;
}

/// Whether pivoting within fronts will do. Where the pattern is nearly symmetric, as for a saddle point, a matching
/// would spoil that.
bool has_useful_diagonal(const Pattern& a, const Properties& properties) {
  constexpr double most_off_diagonal_weight = 4;
  constexpr double least_mirrored_share = 0.9;
  if (properties.zero_diagonals == 0 && properties.off_diagonal_weight < most_off_diagonal_weight) return true;
  constexpr std::int64_t most_samples = 200;
  const auto stores = [&](std::int64_t row, std::int64_t column) {
    return std::ranges::binary_search(a.columns(row), column);
  };
  const std::int64_t samples = std::min(a.nnz(), most_samples);
  int mirrored = 0;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const std::int64_t entry = sample * a.nnz() / samples;
    mirrored += static_cast<int>(stores(a.col_idx[entry], a.row_of(entry)));
  }
  return mirrored >= least_mirrored_share * static_cast<double>(samples);
}

/// An entry in the column of a fixed row, over that row's diagonal.
template <Scalar T>
struct Coupling {
  int row;
  int column;
  DoubleOf<T> factor;
};

/// Dirichlet conditions often clear their rows and keep their columns. Those entries can go to the right-hand side,
/// which leaves the values that it returns symmetric.
template <Scalar T>
Array<T> split_off_fixed_columns(const Matrix<T>& a, std::vector<Coupling<T>>& couplings) {
  Array<T> diagonals(a.rows, 0);
  for (int row = 0; row < a.rows; ++row) {
    const Range entries = a.entries(row);
    for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) {
      if (a.values[entry] == T{0}) continue;
      diagonals[row] = a.col_idx[entry] == row ? a.values[entry] : 0;
      if (diagonals[row] == T{0}) break;
    }
  }
  Array<T> values(a.values, a.values + a.nnz());
  for (int row = 0; row < a.rows; ++row) {
    const Range entries = a.entries(row);
    for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) {
      const Column column = a.col_idx[entry];
      if (diagonals[column] == T{0} || column == row) continue;
      couplings.push_back({row, column, DoubleOf<T>{std::exchange(values[entry], 0)} / DoubleOf<T>{diagonals[column]}});
    }
  }
  return values;
}

/// The column of a row of zeros cannot go to the right-hand side, since nothing fixes its unknown.
bool suits_ldl(const Properties& properties) {
  return properties.symmetric || (properties.symmetric_where_free && properties.zero_rows == 0);
}

template <Scalar T>
class Plan final : public Factorisation<T> {
  using Wide = DoubleOf<T>;
  using Narrow = SingleOf<T>;

 public:
  Plan(const Matrix<T>& a, const Setup& setup, const Request& request)
      : rows_(a.rows), threads_(setup.threads), memory_limit_(setup.memory_limit), request_(request) {
    if (a.nnz() > most_entries) {
      throw Error(ErrorCode::too_large, concat("the direct solver takes ", most_entries, " entries at most"));
    }
    start(a, request.way, setup.properties != nullptr ? *setup.properties : properties_of(a, threads_));
    request_.most_flops = Request().most_flops;
  }

  void update_values(const Matrix<T>& a) override {
    const Properties properties = properties_of(a, threads_);
    refuse_unless_finite(properties);
    if (!is_ready_ || (analysis_.sides == 1 && !suits_ldl(properties))) return start(a, way_, properties);
    reads_fixed_ = analysis_.sides == 1 && !properties.symmetric;
    form_ = properties.form();
    Budget budget(memory_limit_);
    if (memory_limit_ != planner::no_limit) budget.take(static_cast<double>(std::min(bytes(), memory_limit_)));
    factorise(a, budget);
  }

  bool strengthen(const Matrix<T>& a) override {
    if (way_ == Way::robust) return false;
    if (way_ == Way::full || !is_ready_) {
      start(a, way_ == Way::full ? Way::robust : Way::full, properties_of(a, threads_));
      return true;
    }
    drop_factors();
    way_ = Way::full;
    Budget budget(memory_limit_);
    budget.take(bytes_needed(a, analysis_));
    factorise(a, budget);
    return true;
  }

  void apply(std::span<const T> b, std::span<T> x) const override {
    if (!is_ready_) throw Error(ErrorCode::invalid_argument, "the last factorisation failed, so there are no factors");
    const std::unique_lock lock(vector_mutex_, std::try_to_lock);
    Array<Wide> own(lock.owns_lock() ? 0 : rows_);
    Wide* vector = lock.owns_lock() ? vector_.data() : own.data();
    const int parts = threads_for(rows_, rows_per_thread, threads_);
    std::array<double, max_threads> largest;
    parallel_for(parts, [&](int part) {
      const Range range = share(rows_, part, parts);
      double found = 0;
      for (std::int64_t at = range.begin; at < range.end; ++at) {
        vector[at] = ordered_.rows[at] * Wide{b[row_order_[at]]};
        found = std::max(found, largest_part(vector[at]));
      }
      largest[part] = found;
    });
    for (const Coupling<T>& coupling : couplings_) {
      const int at = positions_[coupling.row];
      vector[at] -= ordered_.rows[at] * coupling.factor * Wide{b[coupling.column]};
      largest[0] = std::max(largest[0], largest_part(vector[at]));
    }
    const double size = std::clamp(*std::max_element(largest.begin(), largest.begin() + parts), 1e-300, 1e300);
    with_factors([&](const auto& factors) { factors.solve(vector, std::ldexp(1.0, std::ilogb(size))); });
    parallel_for(parts, [&](int part) {
      const Range range = share(rows_, part, parts);
      for (std::int64_t unknown = range.begin; unknown < range.end; ++unknown) {
        x[unknown] = static_cast<T>(ordered_.columns[unknown] * vector[positions_[unknown]]);
      }
    });
  }

  [[nodiscard]] std::int64_t rows() const override { return rows_; }
  [[nodiscard]] std::int64_t cols() const override { return rows_; }
  [[nodiscard]] bool has_workspace() const override { return false; }
  [[nodiscard]] Way way() const override { return way_; }
  [[nodiscard]] Work work() const override { return work_of(analysis_); }

  [[nodiscard]] std::int64_t null_pivots() const override {
    std::int64_t count = 0;
    with_factors([&](const auto& factors) { count = factors.null_pivots(); });
    return count;
  }

  [[nodiscard]] std::size_t bytes() const override {
    std::size_t bytes = analysis_.bytes() + bytes_of(matching_.row_of, matching_.column_factors, row_order_, positions_,
                                                     ordered_.rows, ordered_.columns, vector_, couplings_);
    with_factors([&](const auto& factors) { bytes += factors.bytes(); });
    return bytes;
  }

  [[nodiscard]] std::string details() const override {
    std::string text = concat(analysis_.sides == 2                           ? "LU"
                              : ComplexScalar<T> && form_ == Form::hermitian ? "LDL^H"
                                                                             : "LDL^T",
                              way_ == Way::reduced ? " in float" : " in double",
                              matching_.row_of.empty() ? ", " : ", weighted matching, ", analysis_.ordering, ", ",
                              static_cast<std::int64_t>(analysis_.work.entries), " entries");
    with_factors([&](const auto& factors) {
      if (factors.delayed_pivots() > 0) text += concat(", ", factors.delayed_pivots(), " delayed pivots");
      if (factors.null_pivots() > 0) text += concat(", ", factors.null_pivots(), " null pivots");
    });
    return text;
  }

 private:
  static void refuse_unless_finite(const Properties& properties) {
    if (!properties.first_row_not_finite) return;
    throw Error(ErrorCode::invalid_matrix, "an entry is NaN or infinite", {.row = properties.first_row_not_finite});
  }

  static Work work_of(const Analysis& analysis) {
    return {analysis.work.entries, parts_of<T> * parts_of<T> * analysis.work.flops};
  }

  template <class Body>
  void with_factors(const Body& body) const {
    if (reduced_) body(*reduced_);
    if (full_) body(*full_);
  }

  [[nodiscard]] double bytes_needed(const Pattern& a, const Analysis& analysis) const {
    constexpr double per_row = 64;  // For the orders, the scalings and one vector.
    const auto entries = static_cast<double>(a.nnz());
    return per_row * static_cast<double>(rows_) +
           (way_ == Way::reduced ? Factors<Narrow>::bytes_needed(analysis) + entries * sizeof(Narrow)
                                 : Factors<Wide>::bytes_needed(analysis) + entries * sizeof(Wide));
  }

  void drop_factors() {
    is_ready_ = false;
    reduced_.reset();
    full_.reset();
  }

  void start(const Matrix<T>& a, std::optional<Way> way, const Properties& properties) {
    refuse_unless_finite(properties);
    drop_factors();
    way_ = way.value_or(Way::full);
    const bool symmetric = suits_ldl(properties) && way != Way::robust;
    reads_fixed_ = symmetric && !properties.symmetric;
    form_ = properties.form();
    const bool matches = way == Way::robust || (!symmetric && !has_useful_diagonal(a, properties));
    matching_ = matches ? weighted_matching(a) : Matching();
    Budget budget(memory_limit_);
    analyse_rows(a, symmetric, [&](const Analysis& analysis) {
      const Work work = work_of(analysis);
      if (work.flops > request_.most_flops) throw TooMuchWork(work);
      if (!way) way_ = fastest_way(work.flops, parts_of<T> * work.entries, request_.expected_solves);
      budget.take(bytes_needed(a, analysis));
    });
    row_order_.resize(rows_);
    positions_.resize(rows_);
    for (int at = 0; at < rows_; ++at) {
      row_order_[at] = row_of(analysis_.order[at]);
      positions_[analysis_.order[at]] = at;
    }
    vector_.resize(rows_);
    factorise(a, budget);
  }

  [[nodiscard]] int row_of(int column) const { return matching_.row_of.empty() ? column : matching_.row_of[column]; }

  /// Analyses A with its rows in the order of the matching, but numbers the entries as A does.
  void analyse_rows(const Pattern& a, bool symmetric, const std::function<void(const Analysis&)>& approve) {
    // A solve costs about a twentieth of a factorisation.
    const double uses = 1 + static_cast<double>(request_.expected_solves - 1) / 20;
    if (matching_.row_of.empty()) {
      analysis_ = analyse(a, symmetric, uses, threads_, approve);
      return;
    }
    Array<int> starts(rows_ + 1);
    Array<Column> columns(a.nnz());
    Array<int> sources(a.nnz());
    int next = starts[0] = 0;
    for (int row = 0; row < rows_; ++row) {
      const Range entries = a.entries(row_of(row));
      for (auto entry = static_cast<int>(entries.begin); entry < entries.end; ++entry, ++next) {
        columns[next] = a.col_idx[entry];
        sources[next] = entry;
      }
      starts[row + 1] = next;
    }
    analysis_ = analyse({rows_, rows_, starts.data(), columns.data()}, false, uses, threads_, approve);
    for (const Node& node : analysis_.nodes) {
      for (int side = 0; side < 2; ++side) {
        Entry* entries = analysis_.entries[side].data() + node.first_entry;
        for (Entry& entry : std::span(entries, node.entry_counts[side])) entry.source = sources[entry.source];
      }
    }
  }

  void factorise(Matrix<T> a, Budget& budget) {
    is_ready_ = false;
    couplings_.clear();
    const Array<T> symmetric_part = reads_fixed_ ? split_off_fixed_columns(a, couplings_) : Array<T>();
    if (reads_fixed_) a.values = symmetric_part.data();
    Scaling scaling =
        analysis_.sides == 1 ? symmetric_scaling(a, threads_) : equilibration(a, matching_.column_factors, threads_);
    if (way_ == Way::reduced) {
      factorise(a, scaling, reduced_, budget);
    } else {
      factorise(a, scaling, full_, budget);
    }
    ordered_.rows.resize(rows_);
    for (std::int64_t at = 0; at < rows_; ++at) ordered_.rows[at] = scaling.rows[row_order_[at]];
    ordered_.columns = std::move(scaling.columns);
    is_ready_ = true;
  }

  template <class F>
  void factorise(const Matrix<T>& a, const Scaling& scaling, std::optional<Factors<F>>& factors, Budget& budget) {
    Array<F> values(a.nnz());
    const int parts = threads_for(a.nnz(), 3 * rows_per_thread, threads_);
    parallel_for(parts, [&](int part) {
      const Range rows = balanced_rows(a, part, parts, 1);
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        for (std::int64_t entry = a.row_ptr[row], end = a.row_ptr[row + 1]; entry < end; ++entry) {
          values[entry] = static_cast<F>(scaling.rows[row] * Wide{a.values[entry]} * scaling.columns[a.col_idx[entry]]);
        }
      }
    });
    if (!factors) factors.emplace(analysis_);
    factors->factorise(values.data(), form_, pivoting_of(way_, rows_), budget);
  }

  std::int64_t rows_;
  int threads_;
  std::size_t memory_limit_;
  Request request_;
  Way way_ = Way::full;
  Form form_ = Form::hermitian;
  bool is_ready_ = false;
  bool reads_fixed_ = false;
  std::vector<Coupling<T>> couplings_;
  Matching matching_;
  Analysis analysis_;
  Array<int> row_order_;  // The row of A at each position.
  Array<int> positions_;  // Of each unknown.
  Scaling ordered_;       // Its rows are by position.
  std::optional<Factors<Narrow>> reduced_;
  std::optional<Factors<Wide>> full_;
  mutable std::mutex vector_mutex_;
  mutable Array<Wide> vector_;
};

template <Scalar T>
std::unique_ptr<Factorisation<T>> make_factorisation(const Matrix<T>& a, const Setup& setup, const Request& request) {
  return std::make_unique<Plan<T>>(a, setup, request);
}

template <class... Types>
constexpr Makers makers_for(TypeList<Types...> /*types*/) {
  return {make_factorisation<Types>...};
}

}  // namespace
}  // namespace sparsewise::solvers::direct

extern "C" constinit const sparsewise::solvers::direct::Makers sparsewise_direct =
    sparsewise::solvers::direct::makers_for(sparsewise::ValueTypes{});
