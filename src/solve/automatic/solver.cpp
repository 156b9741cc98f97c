#include <algorithm>
#include <cmath>
#include <sparsewise/solver.hpp>

#include "base/memory.hpp"
#include "base/text.hpp"
#include "base/value_types.hpp"
#include "solve/automatic/driver.hpp"
#include "solve/automatic/single.hpp"

namespace sparsewise {
namespace {

template <Scalar T>
using Driver = solvers::Driver<DoubleOf<T>>;

template <Scalar T>
std::unique_ptr<Driver<T>> make_driver(const ViewOf<T>& a, const SolverOptions& options) {
  const Stopwatch started;
  return std::make_unique<Driver<T>>(std::make_unique<solvers::System>(a, options), started);
}

template <Scalar T>
void check_vector(std::string_view name, std::span<const T> vector, std::int64_t rows) {
  if (std::ssize(vector) != rows) {
    throw Error(ErrorCode::invalid_argument,
                concat(name, " has ", vector.size(), " elements, and the matrix has ", rows, " rows"));
  }
  const auto bad = std::ranges::find_if(vector, [](T value) { return !is_finite(value); });
  if (bad == vector.end()) return;
  throw Error(ErrorCode::invalid_argument, concat(name, " holds NaN or Inf"), {.row = bad - vector.begin()});
}

template <Scalar T>
void check_vectors(std::span<const T> b, std::span<const T> x, std::int64_t rows) {
  check_vector("b", b, rows);
  check_vector("the first guess", x, rows);
}

template <Scalar T>
SolveResult solve_with(Driver<T>& driver, std::span<const T> b, std::span<T> x) {
  if constexpr (std::same_as<T, DoubleOf<T>>) {
    const double rtol = driver.system().options().rtol;
    return overlap(b, x) ? driver.solve(Array<T>(b.begin(), b.end()), x, rtol) : driver.solve(b, x, rtol);
  } else {
    return solvers::solve_in_single(driver, b, x);
  }
}

}  // namespace

template <Scalar T>
Solver<T>::Solver(const CsrView<T, std::int32_t>& a, const SolverOptions& options)
    : driver_(make_driver<T>(a, options)) {}

template <Scalar T>
Solver<T>::Solver(const CsrView<T, std::int64_t>& a, const SolverOptions& options)
    : driver_(make_driver<T>(a, options)) {}

template <Scalar T>
Solver<T>::Solver(Solver&& other) noexcept = default;
template <Scalar T>
Solver<T>& Solver<T>::operator=(Solver&& other) noexcept = default;
template <Scalar T>
Solver<T>::~Solver() = default;

template <Scalar T>
SolveResult Solver<T>::solve(std::span<const T> b, std::span<T> x) {
  check_vectors<T>(b, x, rows());
  return solve_with(*driver_, b, x);
}

template <Scalar T>
void Solver<T>::update_values(std::span<const T> values) {
  driver_->update_values(values);
}

template <Scalar T>
template <Index I>
void Solver<T>::update_values(const CsrView<T, I>& a) {
  Array<T> reordered;
  update_values(driver_->system().template matrix<DoubleOf<T>>().pattern().values_of(a, reordered));
}

template <Scalar T>
std::int64_t Solver<T>::rows() const {
  return driver_->system().pattern().rows;
}

template <Scalar T>
const SolverReport& Solver<T>::report() const {
  return driver_->report();
}

template <Scalar T, Index I>
SolveResult solve(const CsrView<T, I>& a, std::type_identity_t<std::span<const T>> b,
                  std::type_identity_t<std::span<T>> x, const SolverOptions& options) {
  if (a.rows == a.cols) check_vectors<T>(b, x, a.rows);
  SolverOptions once = options;
  once.borrow = !overlap(std::as_bytes(a.values), std::as_bytes(x));
  return solve_with(*make_driver<T>(a, once), b, x);
}

#define SW_UPDATES(T)                                                      \
  template void Solver<T>::update_values(const CsrView<T, std::int32_t>&); \
  template void Solver<T>::update_values(const CsrView<T, std::int64_t>&);
SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Solver);
SW_INSTANTIATE(SW_VALUE_TYPES, SW_UPDATES);
SW_INSTANTIATE_CSR_FUNCTION(SW_VALUE_TYPES, solve);

}  // namespace sparsewise
