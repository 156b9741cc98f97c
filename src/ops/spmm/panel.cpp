#include "ops/spmm/panel.hpp"

#include <cstring>
#include <tuple>

#include "base/value_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmm/panel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmm::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Parting even and odd lanes moves one bit of a lane's number into the vector's number, so it takes a round a bit.
template <class Tag, int Side>
HWY_INLINE void transpose([[maybe_unused]] hn::Vec<Tag> (&square)[Side]) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (Side > 1) {
    for (int bit = 1; bit < Side; bit *= 2) {
      hn::Vec<Tag> parted[Side];
      for (int k = 0; k < Side / 2; ++k) {
        parted[k] = hn::ConcatEven(Tag(), square[2 * k + 1], square[2 * k]);
        parted[k + Side / 2] = hn::ConcatOdd(Tag(), square[2 * k + 1], square[2 * k]);
      }
      for (int k = 0; k < Side; ++k) square[k] = parted[k];
    }
  }
#endif
}

// Squares of up to `Most` lanes a side, and smaller ones for what they leave at the edges.
template <class T, int Most>
void transpose_block(const T* from, std::int64_t from_stride, std::int64_t lines, std::int64_t length, T* to,
                     std::int64_t to_stride, T beta) {
  using Tag = hn::CappedTag<T, Most>;
  constexpr int side = static_cast<int>(hn::MaxLanes(Tag()));
  const std::int64_t whole_lines = lines / side * side;
  const std::int64_t whole_length = length / side * side;
  const auto transpose_square = [&](std::int64_t i, std::int64_t j) HWY_ATTR {
    hn::Vec<Tag> square[side];
    for (int k = 0; k < side; ++k) square[k] = hn::LoadU(Tag(), from + (i + k) * from_stride + j);
    transpose<Tag>(square);
    for (int k = 0; k < side; ++k) {
      T* place = to + (j + k) * to_stride + i;
      if (beta != 0) square[k] = hn::MulAdd(hn::Set(Tag(), beta), hn::LoadU(Tag(), place), square[k]);
      hn::StoreU(square[k], Tag(), place);
    }
  };
  for (std::int64_t j = 0; j < whole_length; j += side) {
    for (std::int64_t i = 0; i < whole_lines; i += side) transpose_square(i, j);
  }
  if constexpr (side > 1) {
    if (whole_lines < lines) {
      transpose_block<T, side / 2>(from + whole_lines * from_stride, from_stride, lines - whole_lines, length,
                                   to + whole_lines, to_stride, beta);
    }
    if (whole_length < length) {
      transpose_block<T, side / 2>(from + whole_length, from_stride, whole_lines, length - whole_length,
                                   to + whole_length * to_stride, to_stride, beta);
    }
  }
}

// It only moves numbers, so one of single precision can pass for a `double`.
template <ComplexScalar T>
void transpose_complex(const T* from, std::int64_t from_stride, std::int64_t lines, std::int64_t length, T* to,
                       std::int64_t to_stride, RealOf<T> /*beta*/) {
  if constexpr (sizeof(T) == sizeof(double)) {
    transpose_block<double, 8>(reinterpret_cast<const double*>(from), from_stride, lines, length,
                               reinterpret_cast<double*>(to), to_stride, 0);
  } else {
    for (std::int64_t j = 0; j < length; ++j) {
      for (std::int64_t i = 0; i < lines; ++i)
        std::memcpy(to + j * to_stride + i, from + i * from_stride + j, sizeof(T));
    }
  }
}

template <ComplexScalar T>
void combine(const T* from, std::int64_t lines, std::int64_t length, T* to, std::int64_t to_stride, T alpha, T beta) {
  for (std::int64_t line = 0; line < lines; ++line, from += length, to += to_stride) {
    if (beta == T{0}) {
      for (std::int64_t k = 0; k < length; ++k) to[k] = alpha * from[k];
    } else {
      for (std::int64_t k = 0; k < length; ++k) to[k] = alpha * from[k] + beta * to[k];
    }
  }
}

template <RealScalar T>
PanelLoops<T> loops_of() {
  return {transpose_block<T, 8>, transpose_complex<std::complex<T>>, combine<std::complex<T>>};
}

std::tuple<PanelLoops<float>, PanelLoops<double>> target_loops() { return {loops_of<float>(), loops_of<double>()}; }

}  // namespace
}  // namespace sparsewise::spmm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmm {

HWY_EXPORT(target_loops);

template <RealScalar T>
PanelLoops<T> panel_loops() {
  return std::get<PanelLoops<T>>(HWY_DYNAMIC_DISPATCH(target_loops)());
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, panel_loops);

}  // namespace sparsewise::spmm
#endif
