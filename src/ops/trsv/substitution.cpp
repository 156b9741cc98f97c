#include "ops/trsv/substitution.hpp"

#include <cstring>

#include "base/quotient.hpp"
#include "base/random.hpp"

namespace sparsewise::trsv {
namespace {

// A sum of products of values and unknowns.
template <class T, class V>
class Sum {
 public:
  explicit Sum(const V& start) : total_(start) {}
  Sum(const T& value, const V& x) : total_(value * x) {}

  Sum operator+(const Sum& other) const { return Sum(total_ + other.total_); }
  void operator-=(const Sum& other) { total_ -= other.total_; }
  [[nodiscard]] V total() const { return total_; }
  static void store(V value, V& to) { to = value; }

 private:
  V total_;
};

// The real and the imaginary parts of the values each scale whole unknowns, which needs no shuffles until the end.
template <ComplexScalar T>
class Sum<T, T> {
 public:
  explicit Sum(const T& start) : by_real_(pair_of(start)), by_imag_{} {}
  Sum(const T& value, const T& x) : by_real_(value.real() * pair_of(x)), by_imag_(value.imag() * pair_of(x)) {}

  Sum operator+(Sum other) const {
    other.by_real_ += by_real_;
    other.by_imag_ += by_imag_;
    return other;
  }
  void operator-=(const Sum& other) {
    by_real_ -= other.by_real_;
    by_imag_ -= other.by_imag_;
  }
  [[nodiscard]] T total() const { return {by_real_[0] - by_imag_[1], by_real_[1] + by_imag_[0]}; }

  // In one piece, or the load of the next row would wait for both parts to reach the cache.
  static void store(T value, T& to) {
    const Pair pair = pair_of(value);
    std::memcpy(static_cast<void*>(&to), &pair, sizeof pair);
  }

 private:
  using Pair [[gnu::vector_size(sizeof(T))]] = RealOf<T>;

  static Pair pair_of(const T& value) { return Pair{value.real(), value.imag()}; }

  Pair by_real_;
  Pair by_imag_;
};

template <int Step, class T, class V, class Offset, class Count>
void sweep(const TriangleMatrix<T>& a, bool chained, const Offset* row_ptr, const Count* counts, const V* b, V* x) {
  using Terms = Sum<T, V>;
  const Column* col = a.whole.col_idx;
  const T* values = a.values;
  const bool unit = a.unit;
  const auto term = [=](std::int64_t entry) { return Terms(values[entry], x[col[entry]]); };
  const std::int64_t end = Step > 0 ? a.rows() : -1;
  // In a chain, the newest unknown's trip through memory would be a third of each row's time. Elsewhere the test for
  // it would be mispredicted, so it looks for the diagonal, and always fails.
  const int behind = chained ? Step : 0;
  V newest{};
  for (std::int64_t row = Step > 0 ? 0 : a.rows() - 1; row != end; row += Step) {
    std::int64_t entry = Step > 0 ? row_ptr[row] : row_ptr[row + 1] - 1;
    std::int64_t left = counts[row + 1] - counts[row] - 1;
    Terms sum(b[row]);
    // In pairs, because one sum would wait for its own subtractions.
    for (; left > 2; left -= 2, entry += std::int64_t{2} * Step) sum -= term(entry) + term(entry + Step);
    if (left == 2) {
      sum -= term(entry);
      entry += Step;
    }
    if (left > 0) {
      sum -= col[entry] == row - behind ? Terms(values[entry], newest) : term(entry);
      entry += Step;
    }
    newest = unit ? sum.total() : quotient(sum.total(), values[entry]);
    Terms::store(newest, x[row]);
  }
}

template <class T, class V>
void substitute(const TriangleMatrix<T>& a, bool chained, const V* b, V* x) {
  a.whole.row_ptr.visit([&](const auto* row_ptr) {
    a.counts.visit([&](const auto* counts) {
      a.step > 0 ? sweep<1>(a, chained, row_ptr, counts, b, x) : sweep<-1>(a, chained, row_ptr, counts, b, x);
    });
  });
}

// Whether nearly all rows wait for the one before, as on a grid or in a band.
bool is_chained(const TrianglePattern& a) {
  constexpr int samples = 16;
  constexpr int most_unchained = 3;
  if (a.rows() < 4 * samples) return true;
  Random random(1);
  int unchained = 0;
  for (int sample = 0; sample < samples && unchained <= most_unchained; ++sample) {
    const Column row = a.row_at(random.below(a.rows()));
    unchained += a.length(row) > 0 && a.nearest(row) != row - a.step;
  }
  return unchained <= most_unchained;
}

}  // namespace

template <class T>
Substitution<T>::Substitution(const TriangleMatrix<T>& a, const Resources& resources)
    : a_(a), values_(Matrix<T>{a.whole, a.values}, resources), chained_(is_chained(a)) {}

template <class T>
void Substitution<T>::apply(const T* b, T* x) const {
  substitute(TriangleMatrix<T>{a_, values_.data()}, chained_, b, x);
}

template <class T>
void Substitution<T>::apply_complex(const std::complex<RealOf<T>>* b, std::complex<RealOf<T>>* x) const {
  substitute(TriangleMatrix<T>{a_, values_.data()}, chained_, b, x);
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Substitution);

}  // namespace sparsewise::trsv
