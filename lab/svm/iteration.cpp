#include "svm/iteration.hpp"

#include <cmath>

#include "base/value_types.hpp"

namespace sparsewise::learn::svm {
namespace {

template <class T>
std::vector<double> dots(const Vectors<T>& a, const Vectors<T>& b) {
  std::vector<double> sums(a.count);
  for (std::int64_t k = 0; k < a.count; ++k) {
    for (std::int64_t at = k * a.length; at < (k + 1) * a.length; ++at) sums[k] += 1.0 * a.cells[at] * b.cells[at];
  }
  return sums;
}

// to = a + factors b. It may be either of them.
template <class T>
void combine(Vectors<T>& to, const Vectors<T>& a, const std::vector<double>& factors, const Vectors<T>& b) {
  for (std::int64_t k = 0; k < a.count; ++k) {
    for (std::int64_t at = k * a.length; at < (k + 1) * a.length; ++at) {
      to.cells[at] = static_cast<T>(a.cells[at] + factors[k] * b.cells[at]);
    }
  }
}

// Zero where there is nothing to divide by: at the start, and for a vector that is solved exactly.
std::vector<double> ratios(std::vector<double> above, const std::vector<double>& below) {
  for (std::size_t k = 0; k < above.size(); ++k) above[k] = below[k] > 0 ? above[k] / below[k] : 0;
  return above;
}

}  // namespace

template <class T>
Convergence conjugate_gradients(const Iteration<T>& iteration, Vectors<T>& b) {
  Vectors<T> r = b;
  Vectors<T>& x = b;
  std::ranges::fill(x.cells, 0);
  Vectors<T> p = x;
  Vectors<T> mp = x;
  std::vector<double> last_rz(b.count);
  for (int done = 0;; ++done) {
    Vectors<T> z = r;
    iteration.precondition(z);
    const std::vector<double> rz = dots(r, z);
    if (std::ranges::equal(dots(r, r), rz, iteration.is_small)) return {done, true};
    const bool overflowed = !std::ranges::all_of(rz, [](double value) { return std::isfinite(value); });
    if (done == iteration.most_iterations || overflowed) return {done, false};
    const std::vector<double> beta = ratios(rz, last_rz);
    combine(p, z, beta, p);
    combine(mp, r, beta, mp);
    const Vectors<T> q = iteration.multiply(p, mp);
    std::vector<double> alpha = ratios(rz, dots(p, q));
    combine(x, x, alpha, p);
    for (double& factor : alpha) factor = -factor;
    combine(r, r, alpha, q);
    last_rz = rz;
  }
}

SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, conjugate_gradients);

}  // namespace sparsewise::learn::svm
