#include <sparsewise/trsv.hpp>

#include "ops/gpu.hpp"
#include "ops/planned.hpp"
#include "ops/trsv/block_solve.hpp"
#include "ops/trsv/problem.hpp"
#include "ops/trsv/vectors.hpp"

namespace sparsewise {
namespace {

template <Scalar T>
class CpuTrsv final : public HostEngine<detail::TrsvEngine<T>, trsv::Plan<T>> {
 public:
  CpuTrsv(const SharedMatrix<T>& a, bool lower, Diagonal diagonal, const Options& options,
          const Stopwatch& started = {})
      : CpuTrsv::HostEngine(a, options),
        threads_(planner::checked_threads(options)),
        index_(trsv::index_of(a.pattern(), lower, threads_)),
        unit_(diagonal == Diagonal::unit) {
    this->choose(a, started);
  }

  void apply(const T* b, T* x) const override { this->plan().apply(b, x); }
  void apply_complex(const std::complex<RealOf<T>>* b, std::complex<RealOf<T>>* x) const override {
    this->plan().apply_complex(b, x);
  }
  [[nodiscard]] int block_threads() const override { return threads_; }

 private:
  [[nodiscard]] std::unique_ptr<planner::Problem> problem(const SharedMatrix<T>& a,
                                                          const Options& options) const override {
    return std::make_unique<trsv::Problem<T>>(checked_triangle(a), a.pattern().bytes() + index_.bytes(), options.borrow,
                                              options);
  }
  void update_kernel(const SharedMatrix<T>& a) override { this->plan().update_values(checked_triangle(a)); }

  [[nodiscard]] TriangleMatrix<T> checked_triangle(const Matrix<T>& a) const {
    const std::int64_t singular = unit_ ? a.rows : index_.first_singular_row(a.values);
    if (singular < a.rows) refuse_diagonal(singular, singular == index_.first_gap());
    TriangleMatrix<T> triangle{index_.pattern(), a.values};
    triangle.unit = unit_;
    return triangle;
  }

  int threads_;
  const TriangleIndex& index_;  // In the pattern's cache.
  bool unit_;
};

}  // namespace

template <Scalar T>
Trsv<T>::Trsv(const SharedMatrix<T>& a, Triangle triangle, Diagonal diagonal, const Options& options)
    : detail::Planned<T>(std::make_unique<CpuTrsv<T>>(a, triangle == Triangle::lower, diagonal, options),
                         {a.rows, a.cols}, Transpose::no) {}

template <Scalar T>
std::unique_ptr<detail::Engine<T>> Trsv<T>::plan(const ViewOf<T>& a, Triangle triangle, Diagonal diagonal,
                                                 Transpose transpose, const Options& options) {
  if (options.device == Device::cuda) return gpu::plan_trsv<T>(a, triangle, diagonal, transpose, options);
  std::visit([](const auto& view) { require_square(view.rows, view.cols); }, a);
  const CheckedMatrix<T> checked(a, transpose, options);
  const bool lower = (triangle == Triangle::lower) == (transpose == Transpose::no);
  return std::make_unique<CpuTrsv<T>>(checked.matrix, lower, diagonal, checked.options, checked.started);
}

template <Scalar T>
void Trsv<T>::apply(std::span<const T> b, std::span<T> x) const {
  trsv::check_vectors(rows(), b, x);
  this->template engine<detail::TrsvEngine<T>>().apply(b.data(), x.data());
}

template <Scalar T>
void Trsv<T>::apply(std::span<const std::complex<T>> b, std::span<std::complex<T>> x) const
  requires RealScalar<T>
{
  trsv::check_vectors(rows(), b, x);
  this->template engine<detail::TrsvEngine<T>>().apply_complex(b.data(), x.data());
}

template <Scalar T>
void Trsv<T>::apply_block(const BlockView<const T>& b, const BlockView<T>& x) const {
  const auto& plan = this->template engine<detail::TrsvEngine<T>>();
  const auto solve = [&](const T* from, T* to) { plan.apply(from, to); };
  trsv::solve_block<T>({rows(), plan.report().threads, solve}, plan.block_threads(), b, x);
}

template <Scalar T>
void Trsv<T>::apply_block(const BlockView<const std::complex<T>>& b, const BlockView<std::complex<T>>& x) const
  requires RealScalar<T>
{
  const auto& plan = this->template engine<detail::TrsvEngine<T>>();
  const auto solve = [&](const std::complex<T>* from, std::complex<T>* to) { plan.apply_complex(from, to); };
  trsv::solve_block<std::complex<T>>({rows(), plan.report().threads, solve}, plan.block_threads(), b, x);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Trsv);

}  // namespace sparsewise
