#include "solve/passes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "ops/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solve/passes.cpp"
#include <hwy/foreach_target.h>

#include "base/complex_pack-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::solvers::HWY_NAMESPACE {
namespace {

// Each stretch is summed apart and added in double precision, which keeps long sums of floats accurate.
constexpr std::int64_t stretch_rows = 1024;
// Terms that underflowed in single precision cannot matter to a larger sum.
constexpr double least_sound_sum = 1e-25;
// A stretch stays in the first cache while the vectors of a basis pass over it, this many at a time.
constexpr std::size_t group_size = 4;

template <class T>
class FusedPasses final : public Passes<T> {
  using Real = RealOf<T>;
  using Wide = DoubleOf<T>;
  using Pack = sparsewise::HWY_NAMESPACE::Pack<T>;
  using RealPack = sparsewise::HWY_NAMESPACE::Pack<Real>;

 public:
  explicit FusedPasses(const RowSplit& split) : split_(split) {}

  void scale(T* z, const T* d, const T* r) const override {
    pass([=, diagonal = Unpadded(d, split_.rows())](std::int64_t at, Totals& /*unused*/)
             HWY_ATTR { times(diagonal.load(at), Pack::load(r + at)).store(z + at); });
  }

  void weigh(T* z, const Real* w, const T* r) const override {
    pass([=](std::int64_t at, Totals& /*unused*/)
             HWY_ATTR { times(Pack::load(r + at), RealPack::load(w + at)).store(z + at); });
  }

  Wide dot(const T* u, const T* v, Form form) const override {
    const auto body = [=](std::int64_t at, Totals& totals)
                          HWY_ATTR { add_dot(totals.dot, Pack::load(u + at), Pack::load(v + at), form); };
    return dot_in_range(pass(body).dot, u, v, nullptr, form);
  }

  Squares squares(const T* u, const Real* w) const override {
    const Sums<T> sums = pass([=](std::int64_t at, Totals& totals) HWY_ATTR {
      const Pack own = Pack::load(u + at);
      const Pack scaled = times(own, RealPack::load(w + at));
      add_squares(totals.squares, own);
      add_dot(totals.dot, scaled, scaled);
    });
    return {squares_in_range(sums.squares, u), squares_in_range(std::real(sums.dot), u, w)};
  }

  Sums<T> weighted_dots(const T* u, const T* v, const Real* w) const override {
    const Sums<T> sums = pass([=](std::int64_t at, Totals& totals) HWY_ATTR {
      const RealPack weight = RealPack::load(w + at);
      const Pack own = times(Pack::load(u + at), weight);
      add_squares(totals.squares, own);
      add_dot(totals.dot, own, times(Pack::load(v + at), weight));
    });
    return {squares_in_range(sums.squares, u, w), dot_in_range(sums.dot, u, v, w)};
  }

  double axpy(T* r, T alpha, const T* q) const override {
    const auto body = [=](std::int64_t at, Totals& totals)
                          HWY_ATTR { add_squares(totals.squares, add_to(r + at, alpha, Pack::load(q + at))); };
    return squares_in_range(pass(body).squares, r);
  }

  Sums<T> axpy_and_scale(T* r, T alpha, T* q, const T* d, Form form) const override {
    const Sums<T> sums = pass([=, diagonal = Unpadded(d, split_.rows())](std::int64_t at, Totals& totals) HWY_ATTR {
      const Pack residual = add_to(r + at, alpha, Pack::load(q + at));
      const Pack scaled = times(diagonal.load(at), residual);
      scaled.store(q + at);
      add_squares(totals.squares, residual);
      add_dot(totals.dot, residual, scaled, form);
    });
    return {squares_in_range(sums.squares, r), dot_in_range(sums.dot, r, q, nullptr, form)};
  }

  void axpy_and_aypx(T* x, T alpha, T* p, T beta, const T* z) const override {
    pass([=](std::int64_t at, Totals& /*unused*/) HWY_ATTR {
      const Pack direction = Pack::load(p + at);
      add_to(x + at, alpha, direction);
      plus(Pack::load(z + at), beta, direction).store(p + at);
    });
  }

  Sums<T> stabilise(T* x, T alpha, const T* y, T omega, const T* z, T* r, const T* t, const T* shadow) const override {
    const Sums<T> sums = pass([=](std::int64_t at, Totals& totals) HWY_ATTR {
      plus(plus(Pack::load(x + at), alpha, Pack::load(y + at)), omega, Pack::load(z + at)).store(x + at);
      const Pack residual = add_to(r + at, -omega, Pack::load(t + at));
      add_squares(totals.squares, residual);
      add_dot(totals.dot, Pack::load(shadow + at), residual);
    });
    return {squares_in_range(sums.squares, r), dot_in_range(sums.dot, shadow, r)};
  }

  double project(const T* u, const Real* w, std::span<Term<T>> terms) const override {
    // The sums of two threads never share a cache line.
    const std::size_t stride = terms.size() + group_size + 8;
    std::vector<Wide> dots(split_.parts() * stride);
    const double squares = over_stretches([&](Range rows, int part) HWY_ATTR {
                             return Sums<T>{project_stretch(rows, u, w, terms, dots.data() + part * stride)};
                           }).squares;
    for (std::size_t k = 0; k < terms.size(); ++k) {
      terms[k].factor = 0;
      for (int part = 0; part < split_.parts(); ++part) terms[k].factor += dots[part * stride + k];
    }
    return squares_in_range(squares, u, w);
  }

  double combine_weighted(T* y, Wide beta, std::span<const Term<T>> terms, const Real* w) const override {
    const auto body = [=](Range rows, int /*part*/) HWY_ATTR {
      auto keep = static_cast<T>(beta);
      std::span<const Term<T>> left = terms;
      for (; left.size() > group_size; left = left.subspan(group_size), keep = 1) {
        combine_stretch<group_size>(rows, y, keep, left.data(), nullptr);
      }
      constexpr std::array by_count{combine_stretch<0>, combine_stretch<1>, combine_stretch<2>, combine_stretch<3>,
                                    combine_stretch<group_size>};
      return Sums<T>{by_count[left.size()](rows, y, keep, left.data(), w)};
    };
    return squares_in_range(over_stretches(body).squares, y, w);
  }

 private:
  /// What a pass adds up.
  struct Totals {
    RealPack squares;
    Pack dot;
  };

  /// Reads a vector that has no padding.
  class Unpadded {
   public:
    Unpadded(const T* values, std::int64_t rows) : values_(values), whole_(rows / pack_width * pack_width) {
      std::copy(values + whole_, values + rows, last_);
    }
    [[nodiscard]] HWY_INLINE Pack load(std::int64_t at) const { return Pack::load(at < whole_ ? values_ + at : last_); }

   private:
    const T* values_;
    std::int64_t whole_;
    T last_[pack_width] = {};
  };

  // Adds to as many `dots` as there are terms, rounded up to a whole group.
  static double project_stretch(Range rows, const T* u, const Real* w, std::span<const Term<T>> terms, Wide* dots) {
    alignas(64) T twice_weighted[stretch_rows];
    RealPack squares = RealPack::zero();
    for (std::int64_t at = rows.begin; at < rows.end; at += pack_width) {
      const Pack weighted = times(Pack::load(u + at), RealPack::load(w + at));
      add_squares(squares, weighted);
      times(weighted, RealPack::load(w + at)).store(twice_weighted + (at - rows.begin));
    }
    for (std::size_t first = 0; first < terms.size(); first += group_size) {
      const T* vectors[group_size];
      Pack sums[group_size];
      for (std::size_t k = 0; k < group_size; ++k) {
        vectors[k] = terms[std::min(first + k, terms.size() - 1)].vector;
        sums[k] = Pack::zero();
      }
      for (std::int64_t at = rows.begin; at < rows.end; at += pack_width) {
        const Pack own = Pack::load(twice_weighted + (at - rows.begin));
        for (std::size_t k = 0; k < group_size; ++k) add_dot(sums[k], Pack::load(vectors[k] + at), own);
      }
      for (std::size_t k = 0; k < group_size; ++k) dots[first + k] += sums[k].sum();
    }
    return squares.sum();
  }

  template <int Count>
  static double combine_stretch(Range rows, T* y, T beta, const Term<T>* terms, const Real* w) {
    std::array<T, Count> factors;
    std::array<const T*, Count> vectors;
    for (int k = 0; k < Count; ++k) {
      factors[k] = static_cast<T>(terms[k].factor);
      vectors[k] = terms[k].vector;
    }
    RealPack squares = RealPack::zero();
    for (std::int64_t at = rows.begin; at < rows.end; at += pack_width) {
      Pack sum = beta == T{0} ? Pack::zero() : times(Pack::all(beta), Pack::load(y + at));
      for (int k = 0; k < Count; ++k) sum = plus(sum, factors[k], Pack::load(vectors[k] + at));
      sum.store(y + at);
      if (w != nullptr) sum.scale(RealPack::load(w + at));
      add_squares(squares, sum);
    }
    return squares.sum();
  }

  // Products of floats leave the range long before the floats do. Such a sum is made again, in double precision.
  Wide dot_in_range(Wide sum, const T* u, const T* v, const Real* w = nullptr, Form form = Form::hermitian) const {
    if (std::is_same_v<T, Wide> || (magnitude(sum) > least_sound_sum && is_finite(sum))) return sum;
    Wide again = 0;
    for (std::int64_t k = 0; k < split_.rows(); ++k) {
      const double weight = w != nullptr ? w[k] : 1;
      again += (weight * Wide{mirrored(u[k], form)}) * (weight * Wide{v[k]});
    }
    return again;
  }

  double squares_in_range(double sum, const T* u, const Real* w = nullptr) const {
    return std::real(dot_in_range(sum, u, u, w));
  }

  static HWY_INLINE void add_squares(RealPack& sum, const Pack& u) {
    if constexpr (ComplexScalar<T>) {
      sum.add_product(u.real(), u.real());
      sum.add_product(u.imag(), u.imag());
    } else {
      sum.add_product(u, u);
    }
  }

  static HWY_INLINE void add_dot(Pack& sum, Pack u, const Pack& v, [[maybe_unused]] Form form = Form::hermitian) {
    if constexpr (ComplexScalar<T>) {
      if (form == Form::hermitian) u.conjugate();
    }
    sum.add_product(u, v);
  }

  template <class Product, class Factor>
  static HWY_INLINE Product times(Product product, const Factor& factor) {
    product.scale(factor);
    return product;
  }

  static HWY_INLINE Pack plus(Pack sum, T factor, const Pack& term) {
    sum.add_product(Pack::all(factor), term);
    return sum;
  }

  static HWY_INLINE Pack add_to(T* place, T factor, const Pack& term) {
    const Pack sum = plus(Pack::load(place), factor, term);
    sum.store(place);
    return sum;
  }

  template <class Body>
  Sums<T> over_stretches(const Body& body) const {
    // Real numbers, so that nothing has to initialise them.
    std::array<double, 3> parts[max_threads];
    parallel_for(split_.parts(), [&](int part) {
      const Range rows = split_.padded_part(part);
      Sums<T> own;
      for (std::int64_t at = rows.begin; at < rows.end; at += stretch_rows) {
        const Sums<T> stretch = body({at, std::min(at + stretch_rows, rows.end)}, part);
        own = {own.squares + stretch.squares, own.dot + stretch.dot};
      }
      parts[part] = {own.squares, std::real(own.dot), std::imag(own.dot)};
    });
    Sums<T> all;
    for (const auto& [squares, real, imag] : std::span(parts, split_.parts())) {
      all.squares += squares;
      all.dot += real;
      if constexpr (ComplexScalar<T>) all.dot += Wide{0, imag};
    }
    return all;
  }

  // `body(at, totals)` takes a pack. Its copy cannot alias the vectors.
  template <class Body>
  Sums<T> pass(const Body& body) const {
    return over_stretches([&](Range rows, int /*part*/) HWY_ATTR {
      const Body own = body;
      Totals totals{RealPack::zero(), Pack::zero()};
      for (std::int64_t at = rows.begin; at < rows.end; at += pack_width) own(at, totals);
      return Sums<T>{totals.squares.sum(), totals.dot.sum()};
    });
  }

  RowSplit split_;
};

template <class T>
std::unique_ptr<Passes<T>> make(const RowSplit& split) {
  return std::make_unique<FusedPasses<T>>(split);
}

ByValueType<PassesMaker> makers() {
  return {ValueTypes{}, []<class T>(T /*type*/) { return make<T>; }};
}

}  // namespace
}  // namespace sparsewise::solvers::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::solvers {

HWY_EXPORT(makers);

template <class T>
std::unique_ptr<Passes<T>> make_passes(const RowSplit& split) {
  return HWY_DYNAMIC_DISPATCH(makers)().template get<T>()(split);
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, make_passes);

}  // namespace sparsewise::solvers
#endif
