#include "systems.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/memory.hpp"
#include "base/text.hpp"
#include "files.hpp"
#include "io/symmetry.hpp"
#include "matrix/triangle.hpp"
#include "progress.hpp"
#include "solve/method.hpp"

namespace sparsewise::cli {
namespace {

void require_shape(const std::string& file, std::int64_t rows, std::int64_t cols, std::int64_t unknowns) {
  if ((rows == unknowns && cols > 0) || (rows == 1 && cols == unknowns)) return;
  throw Error(ErrorCode::invalid_file,
              concat("the right-hand side is ", rows, " x ", cols, ", but the matrix needs ", unknowns,
                     " x 1, or more such columns"),
              {.file = file});
}

template <Scalar T, Index I>
io::DenseFile ones_times(const Csr<T, I>& a) {
  io::Dense<T> b{a.rows, 1, Array<T>(a.rows)};
  for (std::int64_t row = 0; row < a.rows; ++row) {
    b.values[row] = std::accumulate(a.values.begin() + a.row_ptr[row], a.values.begin() + a.row_ptr[row + 1], T{0});
  }
  return b;
}

template <Scalar T, Index I>
std::string default_method(const Csr<T, I>& a) {
  if (!io::first_asymmetry(a, io::Symmetry::hermitian)) return "pcg";
  return ComplexScalar<T> && !io::first_asymmetry(a, io::Symmetry::symmetric) ? "cocg" : "bicgstab";
}

// Each column becomes two: its real part, then its imaginary part.
io::Dense<double> split_parts(const io::Dense<io::Complex>& b) {
  io::Dense<double> parts{b.rows, 2 * b.cols, Array<double>(2 * b.values.size())};
  for (std::int64_t at = 0; at < std::ssize(b.values); ++at) {
    const std::int64_t real = at + at / b.rows * b.rows;
    parts.values[real] = b.values[at].real();
    parts.values[real + b.rows] = b.values[at].imag();
  }
  return parts;
}

io::Dense<io::Complex> join_parts(const io::Dense<double>& parts) {
  io::Dense<io::Complex> x{parts.rows, parts.cols / 2, Array<io::Complex>(parts.values.size() / 2)};
  for (std::int64_t at = 0; at < std::ssize(x.values); ++at) {
    const std::int64_t real = at + at / x.rows * x.rows;
    x.values[at] = {parts.values[real], parts.values[real + x.rows]};
  }
  return x;
}

// Calls `solve(a, b, parts)` with b in the matrix's type. A real matrix keeps its real set-up, and takes each complex
// column in two parts. They share the absolute tolerance, while the relative one holds for the whole if for each.
template <class Solve>
Solution in_matrix_type(const AnyCsr& matrix, const io::DenseFile& sides, double& atol, const Solve& solve) {
  const auto run = [&]<Scalar T, Index I, Scalar B>(const Csr<T, I>& a, const io::Dense<B>& b) -> Solution {
    if constexpr (std::same_as<T, B>) {
      return solve(a, b, 1);
    } else if constexpr (ComplexScalar<T>) {
      return solve(a, io::Dense<T>{b.rows, b.cols, convert_array<T>(b.values)}, 1);
    } else {
      atol /= std::sqrt(2.0);
      Solution solution = solve(a, split_parts(b), 2);
      solution.x = join_parts(std::get<io::Dense<double>>(solution.x));
      return solution;
    }
  };
  return std::visit(run, matrix, sides);
}

// Shows on a terminal how far the residual has fallen towards the tolerance.
class ResidualBar {
 public:
  explicit ResidualBar(double rtol) : rtol_(rtol) {}

  void update(std::int64_t iteration, double residual) {
    least_ = iteration <= 1 ? std::min(1.0, residual) : std::min(least_, residual);
    const double done = rtol_ > 0 && rtol_ < 1 ? std::log(least_) / std::log(rtol_) : 0;
    bar_.update(std::clamp(done, 0.0, 1.0), fmt::format("iteration {}, residual {:.1e}", iteration, residual));
  }

 private:
  ProgressBar bar_{"solving"};
  double rtol_;
  double least_ = 1;
};

template <Scalar T>
SolveResult outcome_of(Solver<T>& solver, std::span<const T> b, std::span<T> x) {
  try {
    return solver.solve(b, x);
  } catch (const NotConverged& failure) {
    return failure.result();
  }
}

std::string column_name(std::int64_t column, std::int64_t columns, int parts) {
  const std::string_view part = parts == 1 ? "" : (column % 2 == 0 ? "real part of " : "imaginary part of ");
  return concat(part, "right-hand side ", column / parts + 1, " of ", columns / parts);
}

template <Scalar T, Index I>
Solution choose_and_solve(const Csr<T, I>& a, const io::Dense<T>& b, int parts, SolverOptions options) {
  ResidualBar bar(options.rtol);
  options.progress = [&](std::int64_t iteration, double residual) { bar.update(iteration, residual); };
  options.expected_solves = b.cols;
  options.borrow = true;
  const Stopwatch watch;
  Solver<T> solver(a.view(), options);
  Solution solution{.x = io::Dense<T>{b.rows, b.cols, Array<T>(b.values.size(), 0)}};
  const std::span<T> x = std::get<io::Dense<T>>(solution.x).values;
  for (std::int64_t k = 0; k < b.cols && (k == 0 || solution.result); ++k) {
    SolveResult result =
        outcome_of<T>(solver, std::span(b.values).subspan(k * b.rows, b.rows), x.subspan(k * b.rows, b.rows));
    if (b.cols > 1) result.message += concat(" (", column_name(k, b.cols, parts), ")");
    if (k == 0 || !result || result.residual > solution.result.residual) solution.result = std::move(result);
  }
  solution.seconds = watch.seconds();
  solution.report = solver.report();
  return solution;
}

template <Scalar T, Index I>
Solution iterate(const CsrView<T, I>& a, const io::Dense<T>& b, const std::string& method, SolveOptions options) {
  // A GPU chooses as it solves, and names its choice among the kernels.
  if (options.preconditioner == Preconditioning::automatic && options.device == Device::cpu) {
    options.preconditioner = method == "minres" ? Preconditioning::none : Preconditioning::ilu0;
  }
  Solution solution{.x = io::Dense<T>{b.rows, b.cols, Array<T>(b.values.size(), 0)},
                    .preconditioner = std::string(name_of(options.preconditioner))};
  const std::span<T> x = std::get<io::Dense<T>>(solution.x).values;
  SolverReport::Attempt attempt{
      .method = method, .details = "preconditioner " + solution.preconditioner, .solves = b.cols};
  ResidualBar bar(options.rtol);
  options.progress = [&](std::int64_t iteration, double residual) {
    if (iteration == 1) attempt.residuals.clear();
    attempt.residuals.push_back(residual);
    ++attempt.iterations;
    bar.update(iteration, residual);
  };
  const Stopwatch watch;
  solution.result = detail::krylov<T>(method, a, nullptr, {b.rows, b.cols, b.values, Order::column_major},
                                      {b.rows, b.cols, x, Order::column_major}, options);
  attempt.solve_seconds = solution.seconds = watch.seconds();
  attempt.outcome = solution.result.message;
  solution.report = {.method = method,
                     .reason = "the options ask for this Krylov method alone",
                     .attempts = {attempt},
                     .solve_seconds = attempt.solve_seconds,
                     .solves = b.cols};
  return solution;
}

}  // namespace

io::DenseFile right_hand_sides(const std::string& file, const AnyCsr& a) {
  const auto [rows, cols] = std::visit([](const auto& csr) { return std::pair(csr.rows, csr.cols); }, a);
  require_square(rows, cols);
  if (file.empty()) return std::visit([](const auto& csr) { return ones_times(csr); }, a);
  io::DenseFile b = load_dense(file, [&, unknowns = rows](auto... shape) { require_shape(file, shape..., unknowns); });
  const auto as_columns = [unknowns = rows]<Scalar T>(io::Dense<T>& dense) {
    if (dense.rows != unknowns) std::swap(dense.rows, dense.cols);
    require_memory(static_cast<double>(dense.values.size()) * sizeof(T), concat(dense.cols, " solutions"));
  };
  std::visit(as_columns, b);
  return b;
}

Solution solve_by_choice(const AnyCsr& a, const io::DenseFile& b, SolverOptions options) {
  return in_matrix_type(a, b, options.atol, [&](const auto& csr, const auto& columns, int parts) {
    return choose_and_solve(csr, columns, parts, options);
  });
}

std::vector<std::string> krylov_method_names() {
  std::vector<std::string> names;
  for (const solvers::KrylovMethod& method : solvers::all_methods()) names.emplace_back(method.name);
  return names;
}

Solution solve_by_krylov(const AnyCsr& a, const io::DenseFile& b, const std::string& method, SolveOptions options) {
  return in_matrix_type(a, b, options.atol, [&](const auto& csr, const auto& columns, int /*parts*/) {
    return iterate(csr.view(), columns, method == "auto" ? default_method(csr) : method, options);
  });
}

}  // namespace sparsewise::cli
