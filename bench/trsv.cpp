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

#include "base/random.hpp"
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
void mkl_solve(const MklMatrix& a, matrix_descr kind, const Array<T>& b, Array<T>& x) {
  using Solve = sparse_status_t (*)(sparse_operation_t, T, sparse_matrix_t, matrix_descr, const T*, T*);
  const std::tuple solves{&mkl_sparse_s_trsv, &mkl_sparse_d_trsv, &mkl_sparse_c_trsv, &mkl_sparse_z_trsv};
  check(std::get<Solve>(solves)(SPARSE_OPERATION_NON_TRANSPOSE, T{1}, a.get(), kind, b.data(), x.data()));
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
void race(const Case& raced, const Csr<T>& a, const Arguments& arguments, Results& results) {
  const bool lower = arguments.text("part") != "u";
  const bool unit = arguments.text("part") == "l";
  const Triangle triangle = lower ? Triangle::lower : Triangle::upper;
  const Diagonal diagonal = unit ? Diagonal::unit : Diagonal::stored;
  const matrix_descr kind{SPARSE_MATRIX_TYPE_TRIANGULAR, lower ? SPARSE_FILL_MODE_LOWER : SPARSE_FILL_MODE_UPPER,
                          unit ? SPARSE_DIAG_UNIT : SPARSE_DIAG_NON_UNIT};
  const auto eigen =
      unit ? eigen_solve<Eigen::UnitLower, T> : (lower ? eigen_solve<Eigen::Lower, T> : eigen_solve<Eigen::Upper, T>);
  Array<T> b(a.rows);
  Array<T> x(a.rows);
  Random random(1);
  for (T& value : b) {
    value = static_cast<RealOf<T>>(random.uniform() - 0.5);
    if constexpr (ComplexScalar<T>) value.imag(random.uniform() - 0.5);
  }
  const Options options{.expected_calls = arguments.number("calls"),
                        .kernel = arguments.text("kernel"),
                        .borrow = arguments.number("borrow") != 0};
  const Trsv<T> plain(a.view(), triangle, diagonal, {.kernel = "plain", .borrow = true});
  const MklMatrix mkl = mkl_matrix(a.view());
  mkl_solve(mkl, kind, b, x);

  let_threads_sleep();
  const Stopwatch planning;
  Trsv<T> ours(a.view(), triangle, diagonal, options);
  const double our_setup = planning.seconds();
  let_threads_sleep();
  const Stopwatch optimizing;
  const MklMatrix optimized = mkl_matrix(a.view());
  check(mkl_sparse_set_sv_hint(optimized.get(), SPARSE_OPERATION_NON_TRANSPOSE, kind,
                               static_cast<int>(options.expected_calls)));
  check(mkl_sparse_optimize(optimized.get()));
  const double mkl_setup = optimizing.seconds();

  const std::vector<std::function<void()>> contenders{
      [&] { ours.apply(b, x); }, [&] { plain.apply(b, x); }, [&] { mkl_solve(mkl, kind, b, x); },
      [&] { mkl_solve(optimized, kind, b, x); }, [&] { eigen(a, b, x); }};
  const TriangleIndex index = index_of(a, lower, unit);
  for (const auto& contender : contenders) {
    std::ranges::fill(x, T{12345});
    contender();
    if (!trsv::is_solution<T>({index.pattern(), a.values.data()}, b.data(), x.data())) {
      throw std::runtime_error("a wrong answer for " + raced.entry.name);
    }
  }
  const std::vector<double> seconds = take_turns(contenders);
  const auto [our_call, plain_call, mkl_call, optimized_call, eigen_call] =
      std::tie(seconds[0], seconds[1], seconds[2], seconds[3], seconds[4]);
  const std::vector<std::function<void()>> update{[&] { ours.update_values(a.values); }};
  const double update_call = take_turns(update)[0];

  const auto calls = static_cast<double>(options.expected_calls);
  const double our_job = our_setup + calls * our_call;
  const double peer_job = std::min({calls * mkl_call, mkl_setup + calls * optimized_call, calls * eigen_call});
  results.add(raced, concat(ours.report().kernel, "@", ours.report().threads),
              {{"vs_best", std::min({mkl_call, optimized_call, eigen_call}) / our_call},
               {"vs_mkl", mkl_call / our_call},
               {"vs_mkl_opt", optimized_call / our_call},
               {"vs_eigen", eigen_call / our_call},
               {"vs_plain", plain_call / our_call},
               {"job_vs_best", peer_job / our_job},
               {"job_vs_plain", calls * plain_call / our_job},
               {"ns_per_nnz", 1e9 * our_call / static_cast<double>(a.values.size())},
               {"plan_calls", our_setup / plain_call},
               {"update_calls", update_call / plain_call}});
}

void race_in_precision(const Case& raced, const Arguments& arguments, Results& results) {
  const auto race_system = [&]<class T>(const Csr<T>& matrix) {
    if (matrix.rows != matrix.cols) return;
    const Csr<T> a = system_for(matrix, arguments.text("part"));
    if (arguments.text("precision") == "float") return race(raced, convert<SingleOf<T>, int>(a), arguments, results);
    race(raced, a, arguments, results);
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
