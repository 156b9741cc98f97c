#include <sparsewise/error.hpp>
#include <sparsewise/spmm.hpp>

#include "base/text.hpp"
#include "matrix/block.hpp"
#include "ops/planned.hpp"
#include "ops/spmm/problem.hpp"

namespace sparsewise {
namespace {

std::string_view name_of(Order order) { return order == Order::row_major ? "row-major" : "column-major"; }

template <class T>
void scale(T* y, BlockShape shape, T beta) {
  for (std::int64_t line = 0; line < shape.lines; ++line) {
    spmv::Operands<T>{nullptr, y + line * shape.stride, 0, beta}.start({0, shape.length});
  }
}

template <Scalar T>
class CpuSpmm final : public HostEngine<detail::Engine<T>, spmm::Plan<T>> {
 public:
  CpuSpmm(const SharedMatrix<T>& a, std::int64_t columns, Order order, const Options& options,
          const Stopwatch& started = {})
      : CpuSpmm::HostEngine(a, options), blocks_{columns, order} {
    this->choose(a, started);
  }

  template <class X>
  void apply(const BlockView<const X>& x, const BlockView<X>& y, X alpha, X beta) const {
    if (x.order != blocks_.order || y.order != blocks_.order) {
      throw Error(ErrorCode::invalid_argument, concat("the plan is for ", name_of(blocks_.order), " blocks, but ",
                                                      x.order != blocks_.order ? "X" : "Y", " is not"));
    }
    const BlockShape x_shape = checked_block("X", x, this->pattern().cols, x.cols);
    const BlockShape y_shape = checked_block("Y", y, this->pattern().rows, x.cols);
    if (blocks_overlap<X>(x.values.data(), x_shape, y.values.data(), y_shape)) {
      throw Error(ErrorCode::invalid_argument, "X and Y overlap; give the product a block of its own");
    }
    if (y_shape.extent() == 0) return;
    if (alpha == X{0} || x_shape.extent() == 0) return scale(y.values.data(), y_shape, beta);
    const spmm::Operands<X> operands{
        x.values.data(), x_shape.stride, y.values.data(), y_shape.stride, x.cols, alpha, beta};
    if constexpr (ComplexScalar<X>) {
      this->plan().apply_complex(operands);
    } else {
      this->plan().apply(operands);
    }
  }

 private:
  [[nodiscard]] std::unique_ptr<planner::Problem> problem(const SharedMatrix<T>& a,
                                                          const Options& options) const override {
    return std::make_unique<spmm::Problem<T>>(a, blocks_, options);
  }
  void update_kernel(const SharedMatrix<T>& a) override { this->plan().update_values(a); }

  spmm::BlockKind blocks_;
};

}  // namespace

template <Scalar T>
Spmm<T>::Spmm(const SharedMatrix<T>& a, std::int64_t columns, Order order, const Options& options)
    : detail::Planned<T>(std::make_unique<CpuSpmm<T>>(a, columns, order, options), {a.rows, a.cols}, Transpose::no) {}

template <Scalar T>
std::unique_ptr<detail::Engine<T>> Spmm<T>::plan(const ViewOf<T>& a, Transpose transpose, std::int64_t columns,
                                                 Order order, const Options& options) {
  planner::require_cpu(options.device, "a product with a dense block");
  const CheckedMatrix<T> checked(a, transpose, options);
  return std::make_unique<CpuSpmm<T>>(checked.matrix, columns, order, checked.options, checked.started);
}

template <Scalar T>
void Spmm<T>::apply(const BlockView<const T>& x, const BlockView<T>& y, T alpha, T beta) const {
  this->template engine<CpuSpmm<T>>().apply(x, y, alpha, beta);
}

template <Scalar T>
void Spmm<T>::apply_complex(const BlockView<const Complex>& x, const BlockView<Complex>& y, Complex alpha,
                            Complex beta) const {
  this->template engine<CpuSpmm<T>>().apply(x, y, alpha, beta);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Spmm);

}  // namespace sparsewise
