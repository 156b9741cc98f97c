#include "generate/phases.hpp"

#include <algorithm>
#include <numbers>
#include <sparsewise/error.hpp>

#include "base/random.hpp"
#include "base/text.hpp"

namespace sparsewise {

using Complex = std::complex<double>;

template <Index I>
Csr<Complex, I> with_phases(Csr<double, I> a) {
  Array<Complex> phases(std::max(a.rows, a.cols));
  Random random(1);
  for (Complex& phase : phases) phase = std::polar(1.0, 2 * std::numbers::pi * random.uniform());
  Array<Complex> values(a.values.size());
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (I entry = a.row_ptr[row]; entry < a.row_ptr[row + 1]; ++entry) {
      const std::int64_t col = a.col_idx[entry];
      // An entry and its mirror image round alike.
      const Complex upper = phases[std::min(row, col)] * std::conj(phases[std::max(row, col)]);
      values[entry] = a.values[entry] * (row == col ? Complex(1) : row < col ? upper : std::conj(upper));
    }
  }
  return {a.rows, a.cols, std::move(a.row_ptr), std::move(a.col_idx), std::move(values)};
}

template Csr<Complex, std::int32_t> with_phases(Csr<double, std::int32_t> a);
template Csr<Complex, std::int64_t> with_phases(Csr<double, std::int64_t> a);

AnyCsr in_value_form(AnyCsr a, std::string_view form) {
  if (std::ranges::count(value_forms(), form) == 0) {
    throw Error(ErrorCode::invalid_argument,
                concat("values cannot be '", form, "'; they are ", join(value_forms(), ", ")));
  }
  if (form == "stored") return a;
  const auto change = [&]<class T, class I>(Csr<T, I>& csr) -> AnyCsr {
    if constexpr (RealScalar<T>) {
      if (form == "phases") return with_phases(std::move(csr));
    }
    return convert<Complex, I>(std::move(csr));
  };
  return std::visit(change, a);
}

}  // namespace sparsewise
