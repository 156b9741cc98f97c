#include <sparsewise/spmv.hpp>

#include "ops/gpu.hpp"
#include "ops/planned.hpp"
#include "ops/spmv/problem.hpp"
#include "ops/spmv/vectors.hpp"

namespace sparsewise {
namespace {

template <Scalar T>
class CpuSpmv final : public HostEngine<detail::SpmvEngine<T>, spmv::Plan<T>> {
 public:
  using Complex = std::complex<RealOf<T>>;

  CpuSpmv(const SharedMatrix<T>& a, const Options& options, const Stopwatch& started = {})
      : CpuSpmv::HostEngine(a, options) {
    this->choose(a, started);
  }

  void apply(const T* x, T* y, T alpha, T beta) const override {
    const spmv::Operands<T> operands{x, y, alpha, beta};
    if (alpha == T{0}) return operands.start({0, this->pattern().rows});
    this->plan().apply(operands);
  }

  void apply_complex(const Complex* x, Complex* y, Complex alpha, Complex beta) const override {
    const spmv::Operands<Complex> operands{x, y, alpha, beta};
    if (alpha == Complex{0}) return operands.start({0, this->pattern().rows});
    this->plan().apply_complex(operands);
  }

 private:
  [[nodiscard]] std::unique_ptr<planner::Problem> problem(const SharedMatrix<T>& a,
                                                          const Options& options) const override {
    return std::make_unique<spmv::Problem<T>>(a, options);
  }
  void update_kernel(const SharedMatrix<T>& a) override { this->plan().update_values(a); }
};

}  // namespace

template <Scalar T>
Spmv<T>::Spmv(const SharedMatrix<T>& a, const Options& options)
    : detail::Planned<T>(std::make_unique<CpuSpmv<T>>(a, options), {a.rows, a.cols}, Transpose::no) {}

template <Scalar T>
std::unique_ptr<detail::Engine<T>> Spmv<T>::plan(const ViewOf<T>& a, Transpose transpose, const Options& options) {
  if (options.device == Device::cuda) return gpu::plan_spmv<T>(a, transpose, options);
  const CheckedMatrix<T> checked(a, transpose, options);
  return std::make_unique<CpuSpmv<T>>(checked.matrix, checked.options, checked.started);
}

template <Scalar T>
void Spmv<T>::apply(std::span<const T> x, std::span<T> y, T alpha, T beta) const {
  spmv::check_vectors(rows(), cols(), x, y);
  this->template engine<detail::SpmvEngine<T>>().apply(x.data(), y.data(), alpha, beta);
}

template <Scalar T>
void Spmv<T>::apply_complex(std::span<const Complex> x, std::span<Complex> y, Complex alpha, Complex beta) const {
  spmv::check_vectors(rows(), cols(), x, y);
  this->template engine<detail::SpmvEngine<T>>().apply_complex(x.data(), y.data(), alpha, beta);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Spmv);

}  // namespace sparsewise
