#include "ops/trsv/substitution.hpp"

#include "base/quotient.hpp"

namespace sparsewise::trsv {
namespace {

template <int Step, class T, class V, class Offset, class Count>
void sweep(const TriangleMatrix<T>& a, const Offset* row_ptr, const Count* counts, const V* b, V* x) {
  const Column* col = a.whole.col_idx;
  const T* values = a.values;
  const bool unit = a.unit;
  const std::int64_t end = Step > 0 ? a.rows() : -1;
  for (std::int64_t row = Step > 0 ? 0 : a.rows() - 1; row != end; row += Step) {
    std::int64_t entry = Step > 0 ? row_ptr[row] : row_ptr[row + 1] - 1;
    std::int64_t left = counts[row + 1] - counts[row] - 1;
    V sum = b[row];
    // In pairs, because one sum would wait for its own subtractions.
    for (; left > 2; left -= 2, entry += std::int64_t{2} * Step) {
      sum -= values[entry] * x[col[entry]] + values[entry + Step] * x[col[entry + Step]];
    }
    for (; left > 0; --left, entry += Step) sum -= values[entry] * x[col[entry]];
    x[row] = unit ? sum : quotient(sum, values[entry]);
  }
}

template <class T, class V>
void substitute(const TriangleMatrix<T>& a, const V* b, V* x) {
  a.whole.row_ptr.visit([&](const auto* row_ptr) {
    a.counts.visit([&](const auto* counts) {
      a.step > 0 ? sweep<1>(a, row_ptr, counts, b, x) : sweep<-1>(a, row_ptr, counts, b, x);
    });
  });
}

}  // namespace

template <class T>
void Substitution<T>::apply(const T* b, T* x) const {
  substitute(TriangleMatrix<T>{a_, values_.data()}, b, x);
}

template <class T>
void Substitution<T>::apply_complex(const std::complex<RealOf<T>>* b, std::complex<RealOf<T>>* x) const {
  substitute(TriangleMatrix<T>{a_, values_.data()}, b, x);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Substitution);

}  // namespace sparsewise::trsv
