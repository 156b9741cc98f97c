// The matrix-vector kernel `mixed`, on one column after another. It copies no panel, so it wins on column-major
// blocks where rows are short or regular. It declines row-major blocks, whose columns are not vectors.
#include <algorithm>
#include <sparsewise/error.hpp>

#include "base/interrupt.hpp"
#include "ops/spmm/kernel.hpp"
#include "ops/spmv/kernel.hpp"

namespace sparsewise::spmm {
namespace {

template <class T>
class Vectors final : public Plan<T> {
 public:
  Vectors(const Input<T>& input, Resources resources) {
    if (input.order == Order::row_major) throw NotApplicable("it takes only column-major blocks");
    // Threads with whole columns never wait for one another.
    if (input.usual_columns % resources.threads == 0) std::swap(column_threads_, resources.threads);
    const auto mixed = std::ranges::find(spmv::kernels(), "mixed", [](const auto& kernel) { return kernel.info.name; });
    product_ = mixed->build(input.a, resources);
  }

  void apply(const Operands<T>& operands) const override {
    for_each_column(operands, [this](const spmv::Operands<T>& column) { product_->apply(column); });
  }

  void apply_complex(const Operands<std::complex<RealOf<T>>>& operands) const override {
    if constexpr (ComplexScalar<T>) {
      apply(operands);
    } else {
      for_each_column(operands, [this](const auto& column) { product_->apply_complex(column); });
    }
  }

  void update_values(const Matrix<T>& a) override { product_->update_values(a); }
  [[nodiscard]] std::size_t bytes() const override { return product_->bytes(); }

 private:
  template <class X, class Multiply>
  void for_each_column(const Operands<X>& operands, const Multiply& multiply) const {
    parallel_for(column_threads_, [this, operands, multiply](int part) {
      const Range own = share(operands.columns, part, column_threads_);
      for (std::int64_t k = own.begin; k < own.end; ++k) {
        check_interrupt();
        multiply(spmv::Operands<X>{operands.x + k * operands.x_stride, operands.y + k * operands.y_stride,
                                   operands.alpha, operands.beta});
      }
    });
  }

  int column_threads_ = 1;
  std::unique_ptr<spmv::Plan<T>> product_;
};

}  // namespace

Kernel vectors_kernel() { return {{"vectors"}, Kernel::of<ValueTypes, Vectors>}; }

}  // namespace sparsewise::spmm
