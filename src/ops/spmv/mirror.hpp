// How one triangle of a matrix follows from the other.
#pragma once

#include <sparsewise/error.hpp>

#include "base/arithmetic.hpp"

namespace sparsewise::spmv {

/// Watches entries beside their mirror images. The main diagonal has none, so a shifted Hermitian matrix passes too.
template <class T>
class Mirror {
 public:
  void compare(T value, T image) {
    differs_ |= value != image;
    if constexpr (ComplexScalar<T>) differs_from_conjugate_ |= value != conjugate(image);
  }

  [[nodiscard]] bool holds() const { return !differs_ || conjugates(); }
  /// Whether the images are the conjugates, as in a Hermitian matrix, and not the values themselves.
  [[nodiscard]] bool conjugates() const { return ComplexScalar<T> && !differs_from_conjugate_; }

  [[noreturn]] static void decline() {
    throw NotApplicable(RealScalar<T> ? "the matrix is not symmetric" : "the matrix is not Hermitian or symmetric");
  }

 private:
  bool differs_ = false;
  bool differs_from_conjugate_ = false;
};

}  // namespace sparsewise::spmv
