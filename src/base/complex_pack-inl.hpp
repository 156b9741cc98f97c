// A pack of complex numbers: one of real parts and one of imaginary parts, so that products need no shuffles.
// The parts are taken apart where a caller's array is read, and put together where it is written.
#if defined(SPARSEWISE_COMPLEX_PACK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_COMPLEX_PACK_INL
#undef SPARSEWISE_COMPLEX_PACK_INL
#else
#define SPARSEWISE_COMPLEX_PACK_INL
#endif

#include <complex>

#include "base/pack-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::HWY_NAMESPACE {

template <class T, int Width>
class Pack<std::complex<T>, Width> {
 public:
  using Complex = std::complex<T>;
  using Part = Pack<T, Width>;

  Pack() = default;
  HWY_INLINE Pack(const Part& real, const Part& imag) : real_(real), imag_(imag) {}

  static HWY_INLINE Pack all(Complex value) { return {Part::all(value.real()), Part::all(value.imag())}; }
  static HWY_INLINE Pack zero() { return {Part::zero(), Part::zero()}; }

  static HWY_INLINE Pack load(const Complex* from) {
    Pack pack;
    for (int i = 0; i < count; ++i) {
      hn::LoadInterleaved2(Tag(), parts_of(from + i * lanes), pack.real_.vectors_[i], pack.imag_.vectors_[i]);
    }
    return pack;
  }

  /// From all the real parts, and then all the imaginary ones.
  static HWY_INLINE Pack load_parts(const T* from) { return {Part::load(from), Part::load(from + Width)}; }

  /// Lane i is `base[index[i]]`, with one load for both parts.
  template <class Indices>
  static HWY_INLINE Pack gather(const Complex* base, const Indices& index) {
    Pack pack;
    for (int i = 0; i < count; ++i)
      gather_vector(base, index, i * lanes, pack.real_.vectors_[i], pack.imag_.vectors_[i]);
    return pack;
  }

  HWY_INLINE void store(Complex* to) const {
    for (int i = 0; i < count; ++i) {
      hn::StoreInterleaved2(real_.vectors_[i], imag_.vectors_[i], Tag(), reinterpret_cast<T*>(to + i * lanes));
    }
  }

  HWY_INLINE void clear(unsigned bits) {
    real_.clear(bits);
    imag_.clear(bits);
  }

  HWY_INLINE void conjugate() {
    for (int i = 0; i < count; ++i) imag_.vectors_[i] = hn::Neg(imag_.vectors_[i]);
  }

  HWY_INLINE void add(const Pack& other) {
    real_.add(other.real_);
    imag_.add(other.imag_);
  }

  HWY_INLINE void scale(const Part& factor) {
    real_.scale(factor);
    imag_.scale(factor);
  }

  HWY_INLINE void scale(const Pack& factor) {
    const Pack old = *this;
    scale(factor.real_);
    for (int i = 0; i < count; ++i) {
      real_.vectors_[i] = hn::NegMulAdd(factor.imag_.vectors_[i], old.imag_.vectors_[i], real_.vectors_[i]);
    }
    imag_.add_product(factor.imag_, old.real_);
  }

  HWY_INLINE void add_product(const Part& values, const Pack& x) {
    real_.add_product(values, x.real_);
    imag_.add_product(values, x.imag_);
  }

  /// The product is formed first. Four multiply-adds into the sums would each wait for another.
  HWY_INLINE void add_product(const Pack& values, Pack x) {
    x.scale(values);
    add(x);
  }

  [[nodiscard]] HWY_INLINE Pack without_padding(const Part& values) const {
    return {real_.without_padding(values), imag_.without_padding(values)};
  }
  [[nodiscard]] HWY_INLINE Pack without_padding(const Pack& values) const { return without_padding(values.real_); }

  template <class Values>
  HWY_INLINE void add_padded_product(const Values& values, const Pack& x) {
    add_product(values, x.without_padding(values));
  }

  /// It may also say so where the two parts are infinities of opposite signs.
  [[nodiscard]] HWY_INLINE bool has_nan() const {
    Part both = real_;
    both.add(imag_);
    return both.has_nan();
  }

  [[nodiscard]] HWY_INLINE Complex sum() const { return {real_.sum(), imag_.sum()}; }

  [[nodiscard]] HWY_INLINE const Part& real() const { return real_; }
  [[nodiscard]] HWY_INLINE const Part& imag() const { return imag_; }

 private:
  using Tag = typename Part::Tag;
  using Vector = typename Part::Vector;
  static constexpr int lanes = Part::lanes;
  static constexpr int count = Part::count;

  static HWY_INLINE const T* parts_of(const Complex* numbers) { return reinterpret_cast<const T*>(numbers); }

  template <class Indices>
  static HWY_INLINE void gather_vector(const Complex* base, const Indices& index, int first, Vector& reals,
                                       Vector& imags) {
#if HWY_TARGET == HWY_SCALAR
    reals = hn::Set(Tag(), base[index[first]].real());
    imags = hn::Set(Tag(), base[index[first]].imag());
#else
    if constexpr (sizeof(Complex) == 16) {
      // With every other number in each, the parts need not leave their 128-bit blocks, which is the cheap shuffle.
      const Vector even = numbers<2>(Tag(), base, index, first);
      const Vector odd = numbers<2>(Tag(), base, index, first + 1);
      reals = hn::InterleaveLower(Tag(), even, odd);
      imags = hn::InterleaveUpper(Tag(), even, odd);
    } else {
      const Vector lower = numbers<1>(Tag(), base, index, first);
      const Vector upper = numbers<1>(Tag(), base, index, first + lanes / 2);
      reals = hn::ConcatEven(Tag(), upper, lower);
      imags = hn::ConcatOdd(Tag(), upper, lower);
    }
#endif
  }

#if HWY_TARGET != HWY_SCALAR
  // A vector of whole numbers, by every `Stride`th index from `first`.
  template <int Stride, class Lanes, class Indices>
  static HWY_INLINE hn::Vec<Lanes> numbers(Lanes tag, const Complex* base, const Indices& index, int first) {
    constexpr int held = static_cast<int>(hn::MaxLanes(Lanes())) / 2;
    if constexpr (held == 1) {
      return hn::LoadU(tag, parts_of(base + index[first]));
    } else {
      const hn::Half<Lanes> half;
      return hn::Combine(tag, numbers<Stride>(half, base, index, first + Stride * held / 2),
                         numbers<Stride>(half, base, index, first));
    }
  }
#endif

  Part real_;
  Part imag_;
};

}  // namespace sparsewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
