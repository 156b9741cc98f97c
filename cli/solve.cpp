#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "files.hpp"
#include "job.hpp"
#include "solve_report.hpp"
#include "systems.hpp"

namespace sparsewise::cli {
namespace {

// A table of the solver's, from a file with a row for each node or unknown.
class TableFile {
 public:
  explicit TableFile(const std::string& file) {
    if (file.empty()) return;
    const io::DenseFile loaded = load_dense(file, [](std::int64_t /*rows*/, std::int64_t /*cols*/) {});
    if (!std::holds_alternative<io::Dense<double>>(loaded)) {
      throw Error(ErrorCode::unsupported, "coordinates and near-null spaces must be real, not complex", {.file = file});
    }
    const auto& dense = std::get<io::Dense<double>>(loaded);
    columns_ = static_cast<int>(dense.cols);
    by_rows_.resize(dense.values.size());
    for (std::int64_t at = 0; at < std::ssize(by_rows_); ++at) {
      by_rows_[at] = dense.values[at / dense.cols + at % dense.cols * dense.rows];
    }
  }

  [[nodiscard]] Table view() const { return {by_rows_, columns_}; }

 private:
  Array<double> by_rows_;
  int columns_ = 0;
};

class Solve : public Command {
 public:
  Usage usage() override {
    std::vector<std::string> methods{"auto"};
    for (const auto& more : {solver_methods(), krylov_method_names()})
      methods.insert(methods.end(), more.begin(), more.end());
    const Argument auto_shift{
        .names = "--auto-shift",
        .target = Parsed{.parse = [this](const std::string&) { krylov_.shift.automatic = true; }, .is_flag = true},
        .help = "Raise the shift until every pivot is sound"};
    return {
        .name = "solve",
        .summary = "Solve A x = b by the method that is expected to be fastest",
        .example = "sparsewise solve A.mtx b.mtx -o x.mtx",
        .arguments =
            {file_argument(file_),
             {.names = "B",
              .target = &b_file_,
              .help = "Right-hand sides, as the columns of a matrix file or .npy; without it, A times ones",
              .role = Role::input},
             {.names = "-o,--output",
              .target = &output_,
              .help = "Where to write x, as .mtx or .npy; empty writes nothing",
              .role = Role::output},
             {.names = "--report",
              .target = &page_,
              .help = "Also write an HTML page on the convergence and the time",
              .role = Role::output},
             {.names = "--method", .target = &method_, .help = "Use this method, and no other", .choices = methods},
             option_argument("rtol", solver_, krylov_),
             option_argument("atol", solver_, krylov_),
             option_argument("threads", solver_, krylov_),
             option_argument("reproducible", solver_, krylov_),
             noting(option_argument("memory_limit", solver_), solver_option_),
             noting(option_argument("model", solver_), solver_option_),
             {.names = "--coordinates",
              .target = &coordinates_,
              .help = "For elasticity: a file with a row for each node",
              .role = Role::input},
             {.names = "--near-null-space",
              .target = &null_space_,
              .help = "A file whose columns A nearly takes to zero",
              .role = Role::input},
             noting(option_argument("preconditioner", krylov_), krylov_option_),
             noting(option_argument("max_iterations", krylov_, solver_), limit_option_),
             noting(option_argument("restart", krylov_), krylov_option_),
             noting(option_argument("shift", krylov_), krylov_option_),
             noting(auto_shift, krylov_option_),
             option_argument("device", krylov_)},
        .notes =
            "Naming a Krylov method, or any option from --preconditioner on, runs that method alone. It is then\n"
            "pcg by default for a symmetric or Hermitian matrix, cocg for a complex symmetric one, and bicgstab for\n"
            "any other. x is complex if A or b is.\n"
            "A solve that does not converge says why, writes no solution and exits with 1."};
  }

  Output run() override {
    const bool by_krylov = asks_for_krylov();
    require_device(krylov_.device);
    io::dense_format_of(output_);
    const AnyCsr a = load(file_).matrix;
    const io::DenseFile b = right_hand_sides(b_file_, a);
    const Solution solution = by_krylov ? solve_by_krylov(a, b, method_, krylov_) : choose_and_solve(a, b);

    const bool writes = solution.result.converged && !output_.empty();
    if (writes) io::write_dense_file(output_, solution.x);
    if (!page_.empty()) write_atomically(page_, solver_page(file_, solution.result, solution.report));
    const bool takes_stdout = (writes && output_ == "/dev/stdout") || page_ == "/dev/stdout";
    return {as_json(solution, writes), takes_stdout ? "" : as_text(a, solution, writes),
            solution.result ? "" : concat(by_krylov ? solution.report.method + " " : "", solution.result.message)};
  }

 private:
  // Keeps the argument's name in `given` once it has been parsed.
  static Argument noting(Argument argument, std::string& given) {
    auto& parse = std::get<Parsed>(argument.target).parse;
    parse = [parse, &given, names = argument.names](const std::string& text) {
      parse(text);
      given = names;
    };
    return argument;
  }

  // No option is ever ignored, so those of the two ways cannot be mixed.
  [[nodiscard]] bool asks_for_krylov() const {
    const bool names_krylov = std::ranges::count(krylov_method_names(), method_) > 0;
    std::string for_krylov = krylov_.device == Device::cpu ? krylov_option_ : "--device";
    std::string for_solver = solver_option_;
    if (!coordinates_.empty()) for_solver = "--coordinates";
    if (!null_space_.empty()) for_solver = "--near-null-space";
    if (method_ != "auto") (names_krylov ? for_krylov : for_solver) = "--method " + method_;
    if (for_krylov.empty() && for_solver.empty()) return !limit_option_.empty();
    if (for_krylov.empty() || for_solver.empty()) return !for_krylov.empty();
    throw UsageError(concat(for_krylov, " runs one Krylov method alone, which does not go with ", for_solver));
  }

  [[nodiscard]] Solution choose_and_solve(const AnyCsr& a, const io::DenseFile& b) const {
    const TableFile coordinates(coordinates_);
    const TableFile null_space(null_space_);
    SolverOptions options = solver_;
    options.method = method_ == "auto" ? "" : method_;
    options.coordinates = coordinates.view();
    options.near_null_space = null_space.view();
    return solve_by_choice(a, b, options);
  }

  [[nodiscard]] Json as_json(const Solution& solution, bool writes) const {
    const SolveResult& result = solution.result;
    return {{"file", file_},
            {"method", solution.report.method},
            {"preconditioner", solution.preconditioner.empty() ? Json() : Json(solution.preconditioner)},
            {"right_hand_sides", std::visit([](const auto& x) { return x.cols; }, solution.x)},
            {"converged", result.converged},
            {"reason", name_of(result.reason)},
            {"message", result.message},
            {"iterations", result.iterations},
            {"residual", result.residual},
            {"shift", result.shift},
            {"kernels", result.kernels},
            {"seconds", solution.seconds},
            {"output", writes ? Json(output_) : Json()},
            {"report", solver_json(solution.report)}};
  }

  [[nodiscard]] std::string as_text(const AnyCsr& a, const Solution& solution, bool writes) const {
    const auto size = [](const auto& csr) { return concat(csr.rows, " x ", csr.cols, ", ", csr.values.size()); };
    std::ostringstream text;
    text << concat("system:    ", file_, ", ", std::visit(size, a), " nonzeros\n",
                   "b:         ", b_file_.empty() ? "A times a vector of ones" : b_file_, "\n");
    if (solution.preconditioner.empty()) {
      text << solution.report;
    } else {
      text << concat("method:    ", solution.report.method, ", preconditioner ", solution.preconditioner, "\n",
                     "kernels:   ", solution.result.kernels, "\n", "time:      ", seconds_text(solution.seconds), "\n");
    }
    text << concat("result:    ", solution.result.message, "\n",
                   "residual:  ", fmt::format("{:.2e}", solution.result.residual), ", against a tolerance of ",
                   solver_.rtol, "\n", "solution:  ", writes ? output_ : "not written");
    return text.str();
  }

  std::string file_;
  std::string b_file_;
  std::string output_ = "solution.mtx";
  std::string page_;
  std::string method_ = "auto";
  std::string coordinates_;
  std::string null_space_;
  SolverOptions solver_;
  SolveOptions krylov_;
  std::string solver_option_;  // One that was given, if any.
  std::string krylov_option_;
  std::string limit_option_;
};

}  // namespace

std::unique_ptr<Command> solve_command() { return std::make_unique<Solve>(); }

}  // namespace sparsewise::cli
