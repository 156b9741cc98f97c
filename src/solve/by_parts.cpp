#include "solve/by_parts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solve/rows.hpp"

namespace sparsewise::solvers {
namespace {

/// 1 or -1, whichever keeps the two parts of the diagonal from cancelling; or 0 if it is real.
template <ComplexScalar T>
RealOf<T> weight_of_imaginary_part(const Matrix<T>& a) {
  constexpr RealOf<T> rounding = 256 * std::numeric_limits<RealOf<T>>::epsilon();
  std::int64_t alike = 0;
  std::int64_t opposed = 0;
  for (std::int64_t row = 0; row < a.rows; ++row) {
    const std::span<const Column> columns = a.columns(row);
    const auto found = std::ranges::lower_bound(columns, row);
    if (found == columns.end() || *found != row) continue;
    const T diagonal = a.values[a.row_ptr[row] + (found - columns.begin())];
    if (std::abs(diagonal.imag()) <= rounding * std::abs(diagonal.real())) continue;
    ++((diagonal.real() < 0) == (diagonal.imag() < 0) ? alike : opposed);
  }
  return alike + opposed == 0 ? 0 : alike >= opposed ? 1 : -1;
}

template <ComplexScalar T>
class ByParts final : public PreconditionerPlan<T> {
  using Real = RealOf<T>;

 public:
  ByParts(PreconditionerKind::Maker<Real> make, const Matrix<T>& a, Setup setup)
      : threads_(setup.threads), split_(a.rows, threads_), part_(a.rows), real_(a.rows), imaginary_(a.rows) {
    setup.properties = nullptr;
    setup.expected_calls *= 2;
    plan_ = make({a, real_values(a).data()}, setup);
  }

  void apply(std::span<const T> b, std::span<T> x) const override {
    split_.for_each_row([b, part = part_.data()](std::int64_t row) { part[row] = b[row].real(); });
    plan_->apply(part_, real_);
    split_.for_each_row([b, part = part_.data()](std::int64_t row) { part[row] = b[row].imag(); });
    plan_->apply(part_, imaginary_);
    split_.for_each_row([x, real = real_.data(), imaginary = imaginary_.data()](std::int64_t row) {
      x[row] = {real[row], imaginary[row]};
    });
  }

  void update_values(const Matrix<T>& a) override { plan_->update_values({a, real_values(a).data()}); }
  void expect(std::int64_t calls) override { plan_->expect(2 * calls); }
  [[nodiscard]] std::int64_t rows() const override { return split_.rows(); }
  [[nodiscard]] std::int64_t cols() const override { return split_.rows(); }
  [[nodiscard]] std::size_t bytes() const override { return plan_->bytes() + bytes_of(part_, real_, imaginary_); }
  [[nodiscard]] std::string details() const override { return plan_->details() + ", in real arithmetic"; }

 private:
  [[nodiscard]] Array<Real> real_values(const Matrix<T>& a) const {
    Array<Real> values(a.nnz());
    RowSplit(a.nnz(), threads_)
        .for_each_row([from = a.values, to = values.data(), weight = weight_of_imaginary_part(a)](std::int64_t entry) {
          to[entry] = from[entry].real() + weight * from[entry].imag();
        });
    return values;
  }

  int threads_;
  RowSplit split_;
  std::unique_ptr<PreconditionerPlan<Real>> plan_;
  mutable Array<Real> part_;
  mutable Array<Real> real_;
  mutable Array<Real> imaginary_;
};

}  // namespace

template <ComplexScalar T>
std::unique_ptr<PreconditionerPlan<T>> by_parts(PreconditionerKind::Maker<RealOf<T>> make, const Matrix<T>& a,
                                                const Setup& setup) {
  return std::make_unique<ByParts<T>>(make, a, setup);
}

SW_INSTANTIATE_FUNCTION(SW_COMPLEX_TYPES, by_parts);

}  // namespace sparsewise::solvers
