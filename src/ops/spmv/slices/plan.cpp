#include "ops/spmv/slices/plan.hpp"

#include <utility>

#include "base/cache.hpp"

namespace sparsewise::spmv::slices {

template <class T>
SlicedPlan<T>::SlicedPlan(const Matrix<T>& a, const Resources& resources, Shapes shapes) : parts_(resources.threads) {
  resources.require(a.nnz() * sizeof(T));
  std::vector<Layout> layouts = arrange_for_threads(a, resources.threads, shapes);
  for (int part = 0; part < resources.threads; ++part) parts_[part].layout = std::move(layouts[part]);
  std::int64_t slots = 0;
  std::size_t most_bytes = bytes_of_parts(parts_);
  for (const Part& part : parts_) {
    slots += part.layout.gathered_count + part.layout.diagonal_count;
    most_bytes += most_bytes_of_values(part.layout, sizeof(T));
  }
  require_fill(a.nnz(), slots);
  resources.require(most_bytes);
  parallel_for(parts_, [&](Part& part) {
    pack_indices(a, part.layout);
    pack_values(a, part.layout, part.values);
  });
  choose_loops();
}

template <class T>
void SlicedPlan<T>::choose_loops() {
  // In a cache, prefetching costs about 7%.
  std::size_t streamed = bytes_of_parts(parts_);
  for (const Part& part : parts_) streamed -= part.values.repeated_bytes;
  real_loop_ = std::get<Loop<Real>>(real_loops(streamed > cached_bytes(static_cast<int>(parts_.size()))));
  complex_loop_ = std::get<Loop<std::complex<Real>>>(complex_loops());
}

template <class T>
void SlicedPlan<T>::apply(const Operands<T>& operands) const {
  if constexpr (ComplexScalar<T>) {
    apply_complex(operands);
  } else {
    parallel_for(parts_, [this, operands](const Part& part) { real_loop_(part.layout, part.values, operands); });
  }
}

template <class T>
void SlicedPlan<T>::apply_complex(const ComplexOperands<T>& operands) const {
  parallel_for(parts_, [this, operands](const Part& part) { complex_loop_(part.layout, part.values, operands); });
}

template <class T>
void SlicedPlan<T>::update_values(const Matrix<T>& a) {
  parallel_for(parts_, [&](Part& part) { pack_values(a, part.layout, part.values); });
  choose_loops();
}

template <class T>
std::size_t SlicedPlan<T>::bytes() const {
  return bytes_of_parts(parts_);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, SlicedPlan);

}  // namespace sparsewise::spmv::slices
