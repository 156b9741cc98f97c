#pragma once

#include <tuple>
#include <vector>

#include "ops/spmv/fetch_trials.hpp"
#include "ops/spmv/kernel.hpp"
#include "ops/spmv/slices/layout.hpp"
#include "ops/spmv/sweeps.hpp"

namespace sparsewise::spmv::slices {

/// How one product goes through a layout.
struct Pass {
  bool backward;
  Fetch fetch;
};

template <class X>
using Loop = void (*)(const Layout& layout, const Values<RealOf<X>>& values, const Operands<X>& operands, Pass pass);
using RealLoops = std::tuple<Loop<float>, Loop<double>>;
using ComplexLoops = std::tuple<Loop<std::complex<float>>, Loop<std::complex<double>>>;

/// The loops that run a layout, for the instruction set in use.
RealLoops real_loops();
ComplexLoops complex_loops();

template <class T>
class SlicedPlan : public Plan<T> {
 public:
  SlicedPlan(const Matrix<T>& a, const Resources& resources, Shapes shapes);

  void apply(const Operands<T>& operands) const override;
  void apply_complex(const ComplexOperands<T>& operands) const override;
  void update_values(const Matrix<T>& a) override;
  [[nodiscard]] std::size_t bytes() const override;

 private:
  using Real = RealOf<T>;

  struct Part {
    Layout layout;
    Values<Real> values;

    [[nodiscard]] std::size_t bytes() const { return layout.bytes() + values.bytes(); }
  };

  template <class X>
  void run(Loop<X> loop, const FetchTrials& trials, const Operands<X>& operands) const;
  /// Returns the most bytes that the plan can then take.
  std::size_t lay_out(const Matrix<T>& a, const Rules& rules);
  void pack(const Matrix<T>& a, bool in_slab);
  void allow_fetching();

  int threads_;
  int pieces_ = 1;  // Each thread has this many parts.
  Loop<Real> real_loop_ = std::get<Loop<Real>>(real_loops());
  Loop<std::complex<Real>> complex_loop_ = std::get<Loop<std::complex<Real>>>(complex_loops());
  std::vector<Part> parts_;
  Sweeps sweeps_;
  FetchTrials real_trials_;
  FetchTrials complex_trials_;
};

}  // namespace sparsewise::spmv::slices
