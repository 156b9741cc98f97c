// Complex systems of each kind of symmetry, against known solutions and against what theory says.
#include <gmock/gmock.h>

#include <complex>
#include <map>
#include <sparsewise/sparsewise.hpp>

#include "base/random.hpp"
#include "solve/direct/direct.hpp"
#include "solve/method.hpp"
#include "support/instruction_sets.hpp"

namespace sparsewise::test {
namespace {

using solvers::direct::Way;
using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Complex = std::complex<double>;
using Vector = std::vector<Complex>;
using Rows = std::vector<std::map<int, Complex>>;
using namespace std::complex_literals;

enum class Kind { hermitian, symmetric, general };
constexpr std::array all_kinds{Kind::hermitian, Kind::symmetric, Kind::general};

Complex random_number(Random& random) { return {random.uniform() - 0.5, random.uniform() - 0.5}; }

Vector random_vector(std::int64_t size) {
  Random random(size);
  Vector x(size);
  for (Complex& value : x) value = random_number(random);
  return x;
}

void couple(Rows& rows, int i, int j, Complex value, Kind kind) {
  rows[i][j] = value;
  rows[j][i] = kind == Kind::hermitian ? std::conj(value) : kind == Kind::symmetric ? value : 0.4i * value;
}

/// A Laplacian on a square with `shift` on its diagonal, whose links are turned by angles of up to `twist`.
Rows lattice(int width, int height, Kind kind, Complex shift, double twist = 1) {
  Rows rows(width * height);
  Random random(1);
  for (int i = 0; i < std::ssize(rows); ++i) {
    rows[i][i] += shift;
    for (const int j : {i % width + 1 < width ? i + 1 : -1, i / width + 1 < height ? i + width : -1}) {
      if (j < 0) continue;
      const double weight = 0.5 + random.uniform();
      couple(rows, i, j, -std::polar(weight, twist * random.uniform()), kind);
      rows[i][i] += weight;
      rows[j][j] += weight;
    }
  }
  return rows;
}

/// Its large entries are off the diagonal, so that it needs 2 x 2 pivots or row swaps.
Rows with_weak_diagonal(int size, Kind kind, Random& random) {
  Rows rows(size);
  for (std::int64_t count = random.below(4 * size); count > 0; --count) {
    const auto i = static_cast<int>(random.below(size));
    const auto j = static_cast<int>(random.below(size));
    if (i != j) couple(rows, i, j, 0.3 * random_number(random), kind);
  }
  for (int i = 0; i < size / 2; ++i) couple(rows, i, size - 1 - i, std::polar(3.0, 6 * random.uniform()), kind);
  return rows;
}

template <class T = Complex>
Csr<T> csr_of(const Rows& rows) {
  Csr<T> a{.rows = std::ssize(rows), .cols = std::ssize(rows)};
  for (const auto& row : rows) {
    for (const auto& [column, value] : row) {
      a.col_idx.push_back(column);
      a.values.push_back(static_cast<T>(value));
    }
    a.row_ptr.push_back(static_cast<int>(a.col_idx.size()));
  }
  return a;
}

Matrix<Complex> matrix_of(const Csr<Complex>& a) {
  return {{a.rows, a.cols, a.row_ptr.data(), a.col_idx.data()}, a.values.data()};
}

Vector times(const Rows& rows, const Vector& x) {
  Vector y(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const auto& [column, value] : rows[row]) y[row] += value * x[column];
  }
  return y;
}

template <class T>
double difference(const std::vector<T>& found, const Vector& right) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < right.size(); ++i) {
    error = std::hypot(error, std::abs(Complex(found[i]) - right[i]));
    size = std::hypot(size, std::abs(right[i]));
  }
  return error / size;
}

template <class T>
SolveResult expect_solution(std::string_view method, const Rows& rows, const SolveOptions& options, double error) {
  const Vector right = random_vector(std::ssize(rows));
  const Vector wide_b = times(rows, right);
  const std::vector<T> b(wide_b.begin(), wide_b.end());
  std::vector<T> x(b.size());
  const Csr<T> a = csr_of<T>(rows);
  const SolveResult result =
      detail::krylov<T>(method, a.view(), nullptr, Vectors<const T>(b).block(), Vectors<T>(x).block(), options);
  EXPECT_TRUE(result) << method << " with " << name_of(options.preconditioner) << " " << result.message;
  EXPECT_LT(difference(x, right), error) << method << " with " << name_of(options.preconditioner);
  return result;
}

Rows suited_to(const solvers::KrylovMethod& method) {
  if (!method.needs_symmetry) return lattice(9, 7, Kind::general, 0.2 + 0.3i);
  if (method.form == solvers::Form::symmetric) return lattice(9, 7, Kind::symmetric, 0.2 - 0.8i);
  return lattice(9, 7, Kind::hermitian, method.name == "pcg" ? 0.2 : -0.9);
}

TEST(ComplexMethods, EachFindsAKnownSolutionUnderEachPreconditioner) {
  using enum Preconditioning;
  for (const solvers::KrylovMethod& method : solvers::all_methods()) {
    for_each_instruction_set([&] {
      for (const Preconditioning kind : {none, jacobi, ilu0}) {
        expect_solution<Complex>(method.name, suited_to(method), {.preconditioner = kind, .rtol = 1e-11}, 1e-8);
        expect_solution<std::complex<float>>(method.name, suited_to(method), {.preconditioner = kind}, 1e-3);
      }
    });
  }
}

TEST(ComplexMethods, TakeAnIterationForEachDistinctEigenvalue) {
  const Vector b = random_vector(60);
  for (const Complex turn : {1.0 + 0i, 1.0 + 2i}) {
    const auto diagonal = [turn](std::span<const Complex> x, std::span<Complex> y) {
      for (std::size_t row = 0; row < x.size(); ++row) y[row] = (1.0 + turn * static_cast<double>(row % 5)) * x[row];
    };
    const auto iterations = [&](const auto& method) {
      Vector x(b.size());
      const SolveResult result = method(x);
      return result ? result.iterations : -1;
    };
    EXPECT_EQ(iterations([&](Vector& x) { return gmres(diagonal, b, x); }), 5);
    EXPECT_EQ(iterations([&](Vector& x) { return cocg(diagonal, b, x); }), 5);
    EXPECT_EQ(iterations([&](Vector& x) { return bicgstab(diagonal, b, x); }), 5);
    if (turn.imag() != 0) continue;
    EXPECT_EQ(iterations([&](Vector& x) { return pcg(diagonal, b, x); }), 5);
    EXPECT_EQ(iterations([&](Vector& x) { return minres(diagonal, b, x); }), 5);
  }
}

TEST(ComplexMethods, PcgRunsCocgOnAComplexSymmetricMatrix) {
  const Rows rows = lattice(12, 12, Kind::symmetric, -0.5 - 0.4i, 0);
  const SolveOptions options{.preconditioner = Preconditioning::jacobi, .reproducible = true};
  EXPECT_EQ(expect_solution<Complex>("pcg", rows, options, 1e-6).iterations,
            expect_solution<Complex>("cocg", rows, options, 1e-6).iterations);
}

TEST(ComplexMethods, CocgTakesSourcesInQuadrature) {
  const Rows rows = lattice(12, 12, Kind::symmetric, 0.5i, 0);
  Vector b(rows.size());
  b.front() = std::polar(1.0, 0.3);
  b.back() = 1i * b.front();
  Vector x(b.size());
  EXPECT_TRUE(cocg(csr_of(rows).view(), b, x, {.preconditioner = Preconditioning::none}));
  EXPECT_LT(difference(times(rows, x), b), 1e-8);
}

TEST(ComplexMethods, AFailureNamesTheSymmetryThatIsMissing) {
  const Vector b = random_vector(144);
  Vector x(b.size());
  const Csr<Complex> symmetric = csr_of(lattice(12, 12, Kind::symmetric, 2i, 3));
  EXPECT_THAT(minres(symmetric.view(), b, x, {.max_iterations = 60}).message, HasSubstr("not Hermitian in row 0"));
  EXPECT_THAT(minres(Spmv<Complex>(symmetric.view()), b, x, {.max_iterations = 60}).message, HasSubstr("COCG"));
  const Csr<Complex> hermitian = csr_of(lattice(12, 12, Kind::hermitian, -2, 3));
  EXPECT_THAT(cocg(hermitian.view(), b, x, {.max_iterations = 60}).message, HasSubstr("not symmetric in row 0"));
}

TEST(ComplexMethods, TheScaleOfTheSystemDoesNotMatter) {
  for (const double scale : {1e-200, 1e200}) {
    Rows rows = lattice(6, 6, Kind::general, 0.5i);
    for (auto& row : rows) {
      for (auto& [column, value] : row) value *= scale;
    }
    for (const char* method : {"gmres", "bicgstab"}) expect_solution<Complex>(method, rows, {}, 1e-6);
  }
}

TEST(ComplexMethods, AGpuIsRefusedByName) {
  const Csr<Complex> a = csr_of(lattice(2, 2, Kind::hermitian, 1));
  Vector x(4);
  EXPECT_THAT([&] { pcg(a.view(), x, x, {.device = Device::cuda}); }, ThrowsMessage<Error>(HasSubstr("complex")));
}

TEST(ComplexPreconditioners, IncompleteFactorsAreExactWhereNothingIsDropped) {
  for (const Kind kind : all_kinds) {
    Rows rows(9);
    Random random(1);
    for (int i = 0; i < 9; ++i) {
      rows[i][i] = kind == Kind::hermitian ? 4 : 4.0 + 1i;
      for (int j = std::max(i - 3, 0); j < i; ++j) couple(rows, i, j, random_number(random), kind);
    }
    const Vector right = random_vector(9);
    for (const std::string_view name : {"ilu0", "ic0"}) {
      if (name == "ic0" && kind == Kind::general) continue;
      Vector x = times(rows, right);
      Preconditioner<Complex>(csr_of(rows).view(), name).apply(x, x);
      EXPECT_LT(difference(x, right), 1e-14) << name;
    }
  }
}

TEST(ComplexPreconditioners, ABadPivotIsGivenWithBothParts) {
  const Csr<Complex> a = csr_of({{{0, Complex(HUGE_VAL, -2)}}});
  EXPECT_THAT([&] { Preconditioner<Complex>(a.view(), "jacobi"); }, ThrowsMessage<Error>(HasSubstr("inf - 2i")));
}

TEST(ComplexPreconditioners, MultigridKeepsTheIterationsFewAtAnyFrequency) {
  for (const Complex shift : {1e-3i, -0.1i, 10i}) {
    const Rows rows = lattice(70, 70, Kind::symmetric, shift, 0);
    EXPECT_LT(expect_solution<Complex>("cocg", rows, {.preconditioner = Preconditioning::amg}, 1e-4).iterations, 35);
  }
}

void expect_inverse(const Rows& rows, Way way, int threads, const char* name) {
  const Csr<Complex> a = csr_of(rows);
  const auto factors = solvers::direct::factorise(matrix_of(a), {.threads = threads}, {.way = way});
  const Vector b = random_vector(a.rows);
  Vector x(b.size());
  factors->apply(b, x);
  EXPECT_LT(difference(times(rows, x), b), way == Way::reduced ? 2e-3 : 1e-9) << factors->details();
  EXPECT_THAT(factors->details(), testing::StartsWith(way == Way::robust ? "LU" : name));
}

const char* factors_for(Kind kind) {
  return kind == Kind::hermitian ? "LDL^H" : kind == Kind::symmetric ? "LDL^T" : "LU";
}

TEST(ComplexFactors, InvertIndefiniteMatricesWithoutRefinement) {
  for (const Kind kind : all_kinds) {
    const Rows rows = lattice(41, 37, kind, -2.5);
    for_each_instruction_set([&] {
      for (const Way way : {Way::reduced, Way::full, Way::robust}) expect_inverse(rows, way, 3, factors_for(kind));
    });
  }
}

TEST(ComplexFactors, PivotInPairsWhereTheDiagonalIsZero) {
  Random random(1);
  for (int size = 2; size <= 120; size += 2) {
    for (const Kind kind : all_kinds) {
      const Rows rows = with_weak_diagonal(size, kind, random);
      for_each_instruction_set([&] { expect_inverse(rows, Way::full, 1, factors_for(kind)); });
    }
  }
}

TEST(ComplexFactors, TakeFixedRowsWithComplexDiagonals) {
  for (const Kind kind : all_kinds) {
    Rows rows = lattice(9, 9, kind, 0.1);
    for (int i = 0; i < std::ssize(rows); i += 7) rows[i] = {{i, 2i}};
    expect_inverse(rows, Way::full, 1, factors_for(kind));
  }
  expect_inverse({{{0, 1i}}, {{1, -3i}}}, Way::full, 1, "LDL^T");
}

TEST(ComplexSolver, TellsTheKindsApartAndSolvesByEachMethod) {
  for (const auto& [kind, finding] : {std::pair{Kind::hermitian, "Hermitian"},
                                      {Kind::symmetric, "complex symmetric"},
                                      {Kind::general, "neither Hermitian nor symmetric"}}) {
    const Rows rows = lattice(40, 40, kind, 0.3, 0.2);
    const Vector right = random_vector(1600);
    for (const std::string method : {"", "amg", "ilu0", "jacobi", "direct"}) {
      Solver<Complex> solver(csr_of(rows).view(), {.rtol = 1e-10, .method = method});
      Vector x(right.size());
      solver.solve(times(rows, right), x);
      EXPECT_LT(difference(x, right), 1e-8) << finding << " " << method;
      EXPECT_THAT(solver.report().findings, Contains(finding));
    }
  }
}

TEST(ComplexSolver, FollowsNewValuesFromOneKindToAnother) {
  const Vector right = random_vector(400);
  Solver<Complex> solver(csr_of(lattice(20, 20, Kind::hermitian, 1, 0)).view());
  for (const Kind kind : {Kind::hermitian, Kind::symmetric, Kind::general, Kind::hermitian}) {
    const Rows rows = lattice(20, 20, kind, 1);
    solver.update_values(csr_of(rows).view());
    Vector x(right.size());
    solver.solve(times(rows, right), x);
    EXPECT_LT(difference(x, right), 1e-7);
  }
}

TEST(ComplexSolver, SolvesInSinglePrecision) {
  using Single = std::complex<float>;
  const Rows rows = lattice(20, 20, Kind::symmetric, -1.0 - 0.3i, 0);
  const Vector right = random_vector(400);
  const Vector wide_b = times(rows, right);
  std::vector<Single> x(right.size());
  solve(csr_of<Single>(rows).view(), std::vector<Single>(wide_b.begin(), wide_b.end()), x);
  EXPECT_LT(difference(x, right), 1e-4);
}

TEST(ComplexSolver, RefusesASingularSystemOnlyIfItIsInconsistent) {
  // A gauge transformation of a Neumann problem hides its null vector from the row sums.
  for (const double angle : {0.0, 1.0}) {
    Rows rows = lattice(15, 15, Kind::hermitian, 0, 0);
    for (int i = 0; i < std::ssize(rows); ++i) {
      for (auto& [j, value] : rows[i]) value *= std::polar(1.0, angle * (i - j));
    }
    const Csr<Complex> a = csr_of(rows);
    Vector b = times(rows, random_vector(a.rows));
    Vector x(b.size());
    solve(a.view(), b, x);
    EXPECT_LT(difference(times(rows, x), b), 1e-8);
    b[3] += 0.5i;
    EXPECT_THAT([&] { solve(a.view(), b, x); }, ThrowsMessage<NotConverged>(HasSubstr("singular")));
  }
}

TEST(ComplexSolver, RefusesNanInAnImaginaryPart) {
  const Complex bad(1, NAN);
  Vector x(1);
  EXPECT_THAT([&] { solve(csr_of({{{0, bad}}}).view(), Vector{1}, x); }, ThrowsMessage<Error>(HasSubstr("NaN")));
  EXPECT_THAT([&] { solve(csr_of({{{0, 1}}}).view(), Vector{bad}, x); }, ThrowsMessage<Error>(HasSubstr("NaN")));
}

}  // namespace
}  // namespace sparsewise::test
