#include "ops/spmv/slices/plan.hpp"

#include <utility>

#include "base/cache.hpp"
#include "base/slab.hpp"
#include "base/stealing.hpp"
#include "features/value_structure.hpp"

namespace sparsewise::spmv::slices {
namespace {

// Values that repeat, or complex ones that get codes, fill little of their room. Each part that they are cut into
// would need its own dictionary, and in a slab would take a huge page.
template <class T>
bool fills_its_room(const Matrix<T>& a) {
  // Neither pieces nor a slab are of use to fewer.
  constexpr std::int64_t fewest_nonzeros = 1 << 18;
  return RealScalar<T> && a.nnz() >= fewest_nonzeros && sample_value_structure(a).repeated_share < 0.5;
}

}  // namespace

template <class T>
SlicedPlan<T>::SlicedPlan(const Matrix<T>& a, const Resources& resources, Shapes shapes) : threads_(resources.threads) {
  resources.require(a.nnz() * sizeof(T));
  const bool is_full = fills_its_room(a);
  if (is_full) pieces_ = pieces_per_thread(a.nnz(), threads_);
  std::vector<Layout> layouts = arrange_for_threads(a, threads_, pieces_, shapes);
  parts_.resize(layouts.size());
  for (std::size_t part = 0; part < parts_.size(); ++part) parts_[part].layout = std::move(layouts[part]);
  std::int64_t slots = 0;
  std::size_t most_bytes = bytes_of_parts(parts_);
  for (const Part& part : parts_) {
    slots += part.layout.gathered_count + part.layout.diagonal_count;
    most_bytes += most_bytes_of_values(part.layout, sizeof(T));
  }
  require_fill(a.nnz(), slots);
  resources.require(most_bytes);
  pack(a, is_full);
  choose_loops();
}

template <class T>
void SlicedPlan<T>::pack(const Matrix<T>& a, bool in_slab) {
  std::vector<std::size_t> bytes(threads_);
  for (std::size_t index = 0; in_slab && index < parts_.size(); ++index) {
    const Layout& layout = parts_[index].layout;
    bytes[index / pieces_] += layout.index_bytes() + most_bytes_of_values(layout, sizeof(T));
  }
  pack_in_slab(bytes, [&](int thread) {
    for (Part& part : std::span(parts_).subspan(static_cast<std::size_t>(thread) * pieces_, pieces_)) {
      pack_indices(a, part.layout);
      pack_values(a, part.layout, part.values);
    }
  });
}

template <class T>
template <class Self, class Body>
void SlicedPlan<T>::for_each_part(Self& self, const Body& body) {
  for_each_piece(self.threads_, self.pieces_,
                 [body, parts = self.parts_.data(), pieces = self.pieces_](int thread, int piece) {
                   body(parts[thread * pieces + piece]);
                 });
}

template <class T>
void SlicedPlan<T>::choose_loops() {
  // In a cache, prefetching costs about 7%.
  std::size_t streamed = bytes_of_parts(parts_);
  for (const Part& part : parts_) streamed -= part.values.repeated_bytes;
  real_loop_ = std::get<Loop<Real>>(real_loops(streamed > cached_bytes(threads_)));
  complex_loop_ = std::get<Loop<std::complex<Real>>>(complex_loops());
}

template <class T>
void SlicedPlan<T>::apply(const Operands<T>& operands) const {
  if constexpr (ComplexScalar<T>) {
    apply_complex(operands);
  } else {
    for_each_part(*this, [this, operands](const Part& part) { real_loop_(part.layout, part.values, operands); });
  }
}

template <class T>
void SlicedPlan<T>::apply_complex(const ComplexOperands<T>& operands) const {
  for_each_part(*this, [this, operands](const Part& part) { complex_loop_(part.layout, part.values, operands); });
}

template <class T>
void SlicedPlan<T>::update_values(const Matrix<T>& a) {
  for_each_part(*this, [&](Part& part) { pack_values(a, part.layout, part.values); });
  choose_loops();
}

template <class T>
std::size_t SlicedPlan<T>::bytes() const {
  return bytes_of_parts(parts_);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, SlicedPlan);

}  // namespace sparsewise::spmv::slices
