#pragma once

#include <memory>
#include <tuple>
#include <vector>

#include "ops/trsv/kernel.hpp"
#include "ops/trsv/packed/layout.hpp"

namespace sparsewise::trsv::packed {

/// Solves a segment with values of type T and vectors of type V.
template <class T, class V = T>
using Loop = void (*)(const Segment& segment, const Streams& streams, const T* values, int step, const V* b, V* x);

using RealLoops = std::tuple<Loop<float>, Loop<double>>;
using ComplexLoops = std::tuple<Loop<std::complex<float>>, Loop<std::complex<double>>, Loop<float, std::complex<float>>,
                                Loop<double, std::complex<double>>>;

/// For real vectors and for complex ones, in the instruction set in use.
RealLoops real_loops(bool unit);
ComplexLoops complex_loops(bool unit);

template <class T>
class PackedPlan final : public Plan<T> {
 public:
  using Complex = std::complex<RealOf<T>>;

  PackedPlan(const TriangleMatrix<T>& a, const Resources& resources, Style style);

  void apply(const T* b, T* x) const override;
  void apply_complex(const Complex* b, Complex* x) const override;
  void update_values(const TriangleMatrix<T>& a) override { pack(a, nullptr); }
  [[nodiscard]] std::size_t bytes() const override;

 private:
  struct Part {
    Streams streams;
    Array<T> values;

    [[nodiscard]] std::size_t bytes() const { return streams.bytes() + (streams.value_count + lanes) * sizeof(T); }
  };

  void pack(const TriangleMatrix<T>& a, const Schedule* schedule);
  template <class V>
  void solve(Loop<T, V> loop, const V* b, V* x) const;

  Loop<T> loop_;
  Loop<T, Complex> complex_loop_;
  int step_;
  std::vector<Part> parts_;  // One for each thread that has work.
  std::vector<Segment> segments_;
  Pipeline pipeline_;                 // Empty if one thread solves.
  std::unique_ptr<Plan<T>> divider_;  // Stands in while the diagonal is too large or small to be inverted.
};

}  // namespace sparsewise::trsv::packed
