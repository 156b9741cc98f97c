// The default triangular solve against MKL, plain and optimized, and Eigen. --part chooses the system:
//   lower  the matrix's lower triangle, with a diagonal that dominates each row, so that the solution stays finite;
//   l, u   the factors of the ILU(0) of the matrix with that diagonal, of which L's is unit.
// A complex diagonal also gets a phase, so that no division is secretly real.
// Everyone gets the triangle alone, in arrays of its own.
#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <sparsewise/sparsewise.hpp>
#include <stdexcept>
#include <tuple>

#include "base/stopwatch.hpp"
#include "mkl.hpp"
#include "ops/trsv/reference.hpp"
#include "race.hpp"
#include "solve/incomplete.hpp"

namespace sparsewise::bench {
namespace {

template <class T>
TriangleIndex index_of(const Csr<T>& a, bool lower, bool unit) {
  return {{a.rows, a.cols, a.row_ptr.data(), a.col_idx.data()}, lower, unit};
}

template <class T>
Csr<T> with_dominant_diagonal(const Csr<T>& a) {
  Csr<T> out{a.rows, a.cols};
  for (int row = 0; row < a.rows; ++row) {
    double sum = 0;
    const auto copy = [&](const auto& wanted) {
      for (int entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry) {
        if (!wanted(a.col_idx[entry])) continue;
        out.col_idx.push_back(a.col_idx[entry]);
        out.values.push_back(a.values[entry]);
        sum += std::abs(a.values[entry]);
      }
    };
    copy([&](int col) { return col < row; });
    const std::size_t diagonal = out.values.size();
    out.col_idx.push_back(row);
    out.values.push_back(0);
    copy([&](int col) { return col > row; });
    out.values[diagonal] = 1 + 1.1 * sum;
    if constexpr (ComplexScalar<T>) out.values[diagonal] *= std::polar(1.0, 0.5 * std::sin(row));
    out.row_ptr.push_back(static_cast<int>(out.values.size()));
  }
  return out;
}

template <class T>
Csr<T> system_for(const Csr<T>& matrix, const std::string& part) {
  if (part != "lower" && part != "l" && part != "u") throw std::invalid_argument("--part is lower, l or u");
  const Csr<T> a = with_dominant_diagonal(matrix);
  Array<T> values = a.values;
  if (part != "lower")
    solvers::factor_ilu0<T>({index_of(a, true, false).pattern(), a.values.data()}, 0.0, values.data());
  Csr<T> out{a.rows, a.cols};
  for (int row = 0; row < a.rows; ++row) {
    for (int entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry) {
      const int col = a.col_idx[entry];
      if (part == "u" ? col < row : col > row) continue;
      out.col_idx.push_back(col);
      out.values.push_back(part == "l" && col == row ? T{1} : values[entry]);
    }
    out.row_ptr.push_back(static_cast<int>(out.values.size()));
  }
  return out;
}

template <class T>
void mkl_solve(sparse_matrix_t a, matrix_descr kind, const Array<T>& b, Array<T>& x) {
  using Solve = sparse_status_t (*)(sparse_operation_t, T, sparse_matrix_t, matrix_descr, const T*, T*);
  const std::tuple solves{&mkl_sparse_s_trsv, &mkl_sparse_d_trsv, &mkl_sparse_c_trsv, &mkl_sparse_z_trsv};
  check(std::get<Solve>(solves)(SPARSE_OPERATION_NON_TRANSPOSE, T{1}, a, kind, b.data(), x.data()));
}

// Eigen solves in place, so the copy of b is part of its solve.
template <int Mode, class T>
void eigen_solve(const Csr<T>& a, const Array<T>& b, Array<T>& x) {
  const Eigen::Map<const Eigen::SparseMatrix<T, Eigen::RowMajor>> matrix(
      a.rows, a.cols, std::ssize(a.values), a.row_ptr.data(), a.col_idx.data(), a.values.data());
  std::ranges::copy(b, x.begin());
  Eigen::Map<Eigen::Vector<T, Eigen::Dynamic>> solution(x.data(), a.rows);
  matrix.template triangularView<Mode>().solveInPlace(solution);
}

template <class T>
class TrsvRace {
 public:
  TrsvRace(const Csr<T>& a, const Arguments& arguments)
      : a_(a),
        lower_(arguments.text("part") != "u"),
        unit_(arguments.text("part") == "l"),
        options_{.expected_calls = arguments.number("calls"),
                 .kernel = arguments.text("kernel"),
                 .borrow = arguments.number("borrow") != 0},
        b_(random_vector<T>(a.rows)),
        x_(a.rows) {}

  void run(const Case& raced, Results& results) {
    const std::shared_ptr<Trsv<T>> plain = plan({.kernel = "plain", .borrow = true});
    const std::function<void()> mkl = mkl_call(false);
    mkl();

    let_threads_sleep();
    const Stopwatch planning;
    const std::shared_ptr<Trsv<T>> ours = plan(options_);
    const double our_setup = planning.seconds();
    let_threads_sleep();
    const Stopwatch optimizing;
    const std::function<void()> optimized = mkl_call(true);
    const double mkl_setup = optimizing.seconds();

    const std::vector<std::function<void()>> contenders{call_of(ours), call_of(plain), mkl, optimized, eigen_call()};
    for (const auto& contender : contenders) check_answer(contender, raced);
    const std::vector<double> seconds = take_turns(contenders);
    const auto [by_ours, by_plain, by_mkl, by_optimized, by_eigen] =
        std::tie(seconds[0], seconds[1], seconds[2], seconds[3], seconds[4]);
    const std::vector<std::function<void()>> update{[&] { ours->update_values(a_.values); }};

    const auto calls = static_cast<double>(options_.expected_calls);
    const double our_job = our_setup + calls * by_ours;
    const double peer_job = std::min({calls * by_mkl, mkl_setup + calls * by_optimized, calls * by_eigen});
    std::vector<Results::Figure> figures{{"vs_best", std::min({by_mkl, by_optimized, by_eigen}) / by_ours},
                                         {"vs_mkl", by_mkl / by_ours},
                                         {"vs_mkl_opt", by_optimized / by_ours},
                                         {"vs_eigen", by_eigen / by_ours},
                                         {"vs_plain", by_plain / by_ours},
                                         {"job_vs_best", peer_job / our_job},
                                         {"job_vs_plain", calls * by_plain / our_job},
                                         {"ns_per_nnz", 1e9 * by_ours / static_cast<double>(a_.values.size())},
                                         {"plan_calls", our_setup / by_plain},
                                         {"update_calls", take_turns(update)[0] / by_plain}};
    if (options_.expected_calls <= most_whole_job_calls) figures.push_back({"whole_vs_best", race_whole()});
    results.add(raced, concat(ours->report().kernel, "@", ours->report().threads), figures);
  }

 private:
  [[nodiscard]] std::shared_ptr<Trsv<T>> plan(const Options& options) const {
    return std::make_shared<Trsv<T>>(a_.view(), lower_ ? Triangle::lower : Triangle::upper,
                                     unit_ ? Diagonal::unit : Diagonal::stored, options);
  }

  std::function<void()> call_of(const std::shared_ptr<Trsv<T>>& planned) {
    return [this, planned] { planned->apply(b_, x_); };
  }

  std::function<void()> mkl_call(bool optimized) {
    const matrix_descr kind{SPARSE_MATRIX_TYPE_TRIANGULAR, lower_ ? SPARSE_FILL_MODE_LOWER : SPARSE_FILL_MODE_UPPER,
                            unit_ ? SPARSE_DIAG_UNIT : SPARSE_DIAG_NON_UNIT};
    const std::shared_ptr<sparse_matrix> matrix = mkl_matrix(a_.view());
    if (optimized) {
      check(mkl_sparse_set_sv_hint(matrix.get(), SPARSE_OPERATION_NON_TRANSPOSE, kind,
                                   static_cast<int>(options_.expected_calls)));
      check(mkl_sparse_optimize(matrix.get()));
    }
    return [this, matrix, kind] { mkl_solve(matrix.get(), kind, b_, x_); };
  }

  std::function<void()> eigen_call() {
    const auto solve = unit_ ? eigen_solve<Eigen::UnitLower, T>
                             : (lower_ ? eigen_solve<Eigen::Lower, T> : eigen_solve<Eigen::Upper, T>);
    return [this, solve] { solve(a_, b_, x_); };
  }

  double race_whole() {
    const std::vector<SetUp> contenders{[this] { return call_of(plan(options_)); }, [this] { return mkl_call(false); },
                                        [this] { return mkl_call(true); }, [this] { return eigen_call(); }};
    return race_whole_jobs(contenders, options_.expected_calls);
  }

  void check_answer(const std::function<void()>& solve, const Case& raced) {
    std::ranges::fill(x_, T{12345});
    solve();
    if (!trsv::is_solution<T>({index_of(a_, lower_, unit_).pattern(), a_.values.data()}, b_.data(), x_.data()))
      throw std::runtime_error("a wrong answer for " + raced.entry.name);
  }

  const Csr<T>& a_;
  bool lower_;
  bool unit_;
  Options options_;
  Array<T> b_;
  Array<T> x_;
};

void race_in_precision(const Case& raced, const Arguments& arguments, Results& results) {
  const auto race_system = [&]<class T>(const Csr<T>& matrix) {
    if (matrix.rows != matrix.cols) return;
    const Csr<T> a = system_for(matrix, arguments.text("part"));
    if (arguments.text("precision") != "float") return TrsvRace(a, arguments).run(raced, results);
    TrsvRace(convert<SingleOf<T>, int>(a), arguments).run(raced, results);
  };
  raced.complex ? race_system(*raced.complex) : race_system(raced.matrix);
}

}  // namespace
}  // namespace sparsewise::bench

int main(int argc, char** argv) {
  return sparsewise::bench::run_races(argc, argv,
                                      {{"part", "lower"},
                                       {"calls", "1000"},
                                       {"precision", "double"},
                                       {"values", "stored"},
                                       {"borrow", "0"},
                                       {"kernel", ""}},
                                      sparsewise::bench::race_in_precision);
}
