// The operations of `Pack` for complex values as they lie in memory, each real part before its imaginary one. That
// suits loops which gather or scatter, where one load or store moves both parts.
#if defined(SPARSEWISE_INTERLEAVED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_INTERLEAVED_INL
#undef SPARSEWISE_INTERLEAVED_INL
#else
#define SPARSEWISE_INTERLEAVED_INL
#endif

#include <sparsewise/scalar.hpp>
#include <type_traits>

#include "base/pack-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::HWY_NAMESPACE {

template <class T, int Width>
class Interleaved {
  using Part = RealOf<T>;
  using Tag = hn::CappedTag<Part, 2 * Width>;
  using Vector = hn::Vec<Tag>;
  static constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag()));
  static constexpr int count = 2 * Width / lanes;

 public:
  /// One value for all lanes. Its parts are spread as they are used, which takes no shuffles.
  struct Repeated {
    Part real;
    Part imag;
  };
  /// Real values, each beside itself.
  struct Reals {
    Vector vectors[count];
  };

  static HWY_INLINE Repeated all(const T& value) { return {parts_of(&value)[0], parts_of(&value)[1]}; }

  static HWY_INLINE Interleaved zero() {
    Interleaved pack;
    for (int i = 0; i < count; ++i) pack.vectors_[i] = hn::Zero(Tag());
    return pack;
  }

  static HWY_INLINE Interleaved load(const T* from) {
    Interleaved pack;
    for (int i = 0; i < count; ++i) pack.vectors_[i] = hn::LoadU(Tag(), parts_of(from) + i * lanes);
    return pack;
  }

  static HWY_INLINE Reals load(const Part* from) {
    Reals reals;
    for (int i = 0; i < count; ++i) reals.vectors[i] = load_twice(from + i * lanes / 2);
    return reals;
  }

  template <class Indices>
  static HWY_INLINE Interleaved gather(const T* base, const Indices& index) {
    Interleaved pack;
    for (int i = 0; i < count; ++i) pack.vectors_[i] = gather_parts(Tag(), base, index, i * lanes);
    return pack;
  }

  HWY_INLINE void store(T* to) const {
    for (int i = 0; i < count; ++i) hn::StoreU(vectors_[i], Tag(), reinterpret_cast<Part*>(to) + i * lanes);
  }

  HWY_INLINE void add(const Interleaved& other) {
    for (int i = 0; i < count; ++i) vectors_[i] = hn::Add(vectors_[i], other.vectors_[i]);
  }

  /// The factor takes more shuffles than this pack, so it should be the one that is known first.
  HWY_INLINE void scale(const Interleaved& factor) {
    const Interleaved own = *this;
    for (int i = 0; i < count; ++i) {
      vectors_[i] = hn::MulAdd(own.swapped(i), negate_real(factor.imag_twice(i), i),
                               hn::Mul(own.vectors_[i], factor.real_twice(i)));
    }
  }

  HWY_INLINE void scale(const Reals& factor) {
    for (int i = 0; i < count; ++i) vectors_[i] = hn::Mul(vectors_[i], factor.vectors[i]);
  }

  HWY_INLINE void scale(const Repeated& factor) {
    const Interleaved own = *this;
    for (int i = 0; i < count; ++i) {
      vectors_[i] = hn::MulAdd(own.swapped(i), negate_real(hn::Set(Tag(), factor.imag), i),
                               hn::Mul(own.vectors_[i], hn::Set(Tag(), factor.real)));
    }
  }

  /// A running sum waits for one addition, not for two multiply-adds.
  HWY_INLINE void add_product(const Interleaved& values, const Interleaved& x) { add(values * x); }

  HWY_INLINE void add_product(const Interleaved& values, const Repeated& x) {
    for (int i = 0; i < count; ++i) add_parts(values, hn::Set(Tag(), x.real), hn::Set(Tag(), x.imag), i);
  }

  HWY_INLINE void add_product(const Repeated& value, const Interleaved& x) { add_product(x, value); }

  HWY_INLINE void add_product(const Reals& values, const Interleaved& x) {
    for (int i = 0; i < count; ++i) vectors_[i] = hn::MulAdd(values.vectors[i], x.vectors_[i], vectors_[i]);
  }

  HWY_INLINE void add_product(const Reals& values, const Repeated& x) {
    for (int i = 0; i < count; ++i) {
      const Vector pairs = alternate(hn::Set(Tag(), x.real), hn::Set(Tag(), x.imag), i);
      vectors_[i] = hn::MulAdd(values.vectors[i], pairs, vectors_[i]);
    }
  }

  /// Both parts of `padding` are marked, and neither part of any other value.
  HWY_INLINE void add_padded_product(const Interleaved& values, Interleaved x) {
    for (int i = 0; i < count; ++i) x.vectors_[i] = unless_padding(values.vectors_[i], x.vectors_[i]);
    add_product(values, x);
  }

  HWY_INLINE void add_padded_product(const Reals& values, Interleaved x) {
    for (int i = 0; i < count; ++i) x.vectors_[i] = unless_padding(values.vectors[i], x.vectors_[i]);
    add_product(values, x);
  }

  HWY_INLINE void add_padded_product(const Interleaved& values, const Repeated& x) {
    for (int i = 0; i < count; ++i) {
      add_parts(values, unless_padding(values.vectors_[i], hn::Set(Tag(), x.real)),
                unless_padding(values.vectors_[i], hn::Set(Tag(), x.imag)), i);
    }
  }

  [[nodiscard]] HWY_INLINE bool is_finite() const {
    Vector zeros = hn::Sub(vectors_[0], vectors_[0]);
    for (int i = 1; i < count; ++i) zeros = hn::Add(zeros, hn::Sub(vectors_[i], vectors_[i]));
    return hn::AllFalse(Tag(), hn::IsNaN(zeros));
  }

  [[nodiscard]] HWY_INLINE Interleaved<T, 1> sum() const {
    T values[Width];
    store(values);
    auto total = Interleaved<T, 1>::load(values);
    for (int lane = 1; lane < Width; ++lane) total.add(Interleaved<T, 1>::load(values + lane));
    return total;
  }

  HWY_INLINE void operator+=(const Interleaved& other) { add(other); }

  HWY_INLINE Interleaved operator*(Interleaved x) const {
    x.scale(*this);
    return x;
  }

 private:
  static HWY_INLINE const Part* parts_of(const T* values) { return reinterpret_cast<const Part*>(values); }

  static HWY_INLINE Vector unless_padding(Vector values, Vector x) {
    const hn::RebindToUnsigned<Tag> bits;
    const auto mark = hn::BitCast(bits, hn::Set(Tag(), padding<Part>));
    return hn::IfThenZeroElse(hn::RebindMask(Tag(), hn::Eq(hn::BitCast(bits, values), mark)), x);
  }

  // Adds v (real + i imag), as real v + imag (i v).
  HWY_INLINE void add_parts(const Interleaved& values, Vector real, Vector imag, int i) {
    vectors_[i] =
        hn::MulAdd(negate_real(values.swapped(i), i), imag, hn::MulAdd(values.vectors_[i], real, vectors_[i]));
  }

  // Each of these gives vector `i` of a pack. Without SIMD, that is a single part.
#if HWY_TARGET == HWY_SCALAR
  [[nodiscard]] HWY_INLINE Vector swapped(int i) const { return vectors_[i ^ 1]; }
  [[nodiscard]] HWY_INLINE Vector real_twice(int i) const { return vectors_[i & ~1]; }
  [[nodiscard]] HWY_INLINE Vector imag_twice(int i) const { return vectors_[i | 1]; }
  static HWY_INLINE Vector alternate(Vector real, Vector imag, int i) { return i % 2 == 0 ? real : imag; }
  static HWY_INLINE Vector negate_real(Vector parts, int i) { return alternate(Vector(-parts.raw), parts, i); }
  static HWY_INLINE Vector load_twice(const Part* from) { return hn::Set(Tag(), *from); }

  template <class Indices>
  static HWY_INLINE Vector gather_parts(Tag tag, const T* base, const Indices& index, int first) {
    return hn::Set(tag, parts_of(base + index[first / 2])[first % 2]);
  }
#else
  [[nodiscard]] HWY_INLINE Vector swapped(int i) const { return hn::Reverse2(Tag(), vectors_[i]); }
  [[nodiscard]] HWY_INLINE Vector real_twice(int i) const { return hn::DupEven(vectors_[i]); }
  [[nodiscard]] HWY_INLINE Vector imag_twice(int i) const { return hn::DupOdd(vectors_[i]); }
  static HWY_INLINE Vector alternate(Vector real, Vector imag, int /*i*/) { return hn::OddEven(imag, real); }

  static HWY_INLINE Vector negate_real(Vector parts, int /*i*/) {
    static constexpr Part signs[] = {-0.0, 0, -0.0, 0, -0.0, 0, -0.0, 0, -0.0, 0, -0.0, 0, -0.0, 0, -0.0, 0};
    return hn::Xor(parts, hn::LoadU(Tag(), signs));
  }

  static HWY_INLINE Vector load_twice(const Part* from) {
    if constexpr (lanes == 2) {
      return hn::Set(Tag(), *from);
    } else {
      static constexpr hwy::MakeSigned<Part> sources[] = {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7};
      const Vector reals = hn::ZeroExtendVector(Tag(), hn::LoadU(hn::Half<Tag>(), from));
      return hn::TableLookupLanes(reals, hn::SetTableIndices(Tag(), sources));
    }
  }

  template <class Some, class Indices>
  static HWY_INLINE hn::Vec<Some> gather_parts(Some tag, const T* base, const Indices& index, int first) {
    constexpr int parts = static_cast<int>(hn::MaxLanes(Some()));
    if constexpr (parts == 2) {
      return hn::LoadU(tag, parts_of(base + index[first / 2]));
    } else {
      const hn::Half<Some> half;
      return hn::Combine(tag, gather_parts(half, base, index, first + parts / 2),
                         gather_parts(half, base, index, first));
    }
  }
#endif

  Vector vectors_[count];
};

template <RealScalar Part, class T>
HWY_INLINE Interleaved<T, 1> operator*(Part factor, Interleaved<T, 1> x) {
  x.scale(Interleaved<T, 1>::load(&factor));
  return x;
}

/// `Width` consecutive values of any type.
template <class T, int Width>
using PackOf = std::conditional_t<ComplexScalar<T>, Interleaved<T, Width>, Pack<T, Width>>;

/// One value, with `+=` and `*`. A complex one is loaded and stored whole: a load that spanned two recent stores of
/// its parts would wait for both to reach the cache.
template <class T>
using Number = std::conditional_t<ComplexScalar<T>, Interleaved<T, 1>, T>;

template <class T>
HWY_INLINE Number<T> load_number(const T* from) {
  if constexpr (ComplexScalar<T>) {
    return Number<T>::load(from);
  } else {
    return *from;
  }
}

template <class T>
HWY_INLINE void store_number(const Number<T>& number, T* to) {
  if constexpr (ComplexScalar<T>) {
    number.store(to);
  } else {
    *to = number;
  }
}

/// `*to += number`.
template <class T>
HWY_INLINE void add_number(Number<T> number, T* to) {
  number += load_number(to);
  store_number(number, to);
}

/// Leaves zero behind.
template <class T>
HWY_INLINE void move_number(T* from, T* to) {
  static constexpr T zero{};
  const Number<T> number = load_number(from);
  store_number(load_number(&zero), from);
  store_number(number, to);
}

}  // namespace sparsewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
