// Tasks done again, one value at a time and without their padding, after the fast loops gave NaN or overflowed.
#pragma once

#include "base/arithmetic.hpp"
#include "base/padding.hpp"
#include "ops/trsv/packed/layout.hpp"

namespace sparsewise::trsv::packed {

/// `sum *= inverse`. A term of a complex product can exceed both of its parts, though by less than a factor of two.
template <class T, class V>
[[gnu::noinline]] void scale_with_care(V& sum, const T& inverse) {
  const V product = sum * inverse;
  constexpr RealOf<T> two = 2;
  sum = RealScalar<T> || is_finite(product) ? product : sum / two * inverse * two;
}

template <class T, class V, class Index>
[[gnu::noinline]] void solve_slice_with_care(const Index* indices, const T* values, std::int64_t steps, bool unit,
                                             const V* b, V* x) {
  V solved[lanes];
#pragma GCC unroll 1
  for (int lane = 0; lane < lanes; ++lane) {
    V sum = b[indices[lane]];
    for (std::int64_t slot = lane; slot < steps * lanes; slot += lanes) {
      if (!is_padding(std::real(values[slot]))) sum += values[slot] * x[indices[lanes + slot]];
    }
    if (!unit) scale_with_care(sum, values[steps * lanes + lane]);
    solved[lane] = sum;
  }
  for (int lane = 0; lane < lanes; ++lane) x[indices[lane]] = solved[lane];
}

template <class T, class V, class Index>
[[gnu::noinline]] void solve_block_with_care(const Index* indices, const T* values, Batch batch, bool unit, int step,
                                             const V* b, V* x) {
  const std::int64_t first = indices[0];
  const std::int64_t height = batch.height;
  const T* inverses = values + height * batch.steps;
  const T* triangle = inverses + (unit ? 0 : height);
  for (std::int64_t k = 0; k < height; triangle += k++) {
    V sum = b[first + k * step];
    for (std::int64_t slot = 0; slot < batch.steps; ++slot) {
      const T value = values[slot * height + k];
      if (!is_padding(std::real(value))) sum += value * x[indices[1 + slot]];
    }
    if (!unit) scale_with_care(sum, inverses[k]);
    for (std::int64_t j = 0; j < k; ++j) {
      if (!is_padding(std::real(triangle[j]))) sum += triangle[j] * x[first + j * step];
    }
    x[first + k * step] = sum;
  }
}

}  // namespace sparsewise::trsv::packed
