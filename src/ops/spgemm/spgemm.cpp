#include <sparsewise/spgemm.hpp>

#include "ops/gpu.hpp"
#include "ops/spgemm/products.hpp"

namespace sparsewise {
namespace {

template <Index I>
constexpr spgemm::ResultLimits limits_for{.indices = std::same_as<I, std::int32_t> ? spgemm::Indices::narrow
                                                                                   : spgemm::Indices::wide};

template <Scalar T, Index I>
Csr<T, I> multiply_once(const CsrView<T, I>& a, const CsrView<T, I>& b, const CsrView<T, I>* mask,
                        const Options& options) {
  return spgemm::to_csr<I>(
      spgemm::multiply_once(spgemm::factors_of(a, b, mask, true, options), limits_for<I>, options));
}

template <Scalar T, Index I>
Csr<T, I> multiply_on_gpu(const CsrView<T, I>& a, const CsrView<T, I>& b, Options options) {
  options.expected_calls = 1;
  options.borrow = true;
  const auto product = gpu::plan_spgemm<T>(a, b, options);
  const auto download = [&]<class E>(std::span<const E> from) {
    Array<E> to(from.size());
    gpu::copy(to.data(), from.data(), from.size_bytes(), options.stream);
    return to;
  };
  const auto c = std::get<CsrView<T, I>>(product->result());
  return {c.rows, c.cols, download(c.row_ptr), download(c.col_idx), download(c.values)};
}

template <Scalar T, Index I>
std::unique_ptr<detail::SpgemmEngine<T>> plan_on_cpu(const CsrView<T, I>& a, const CsrView<T, I>& b,
                                                     const CsrView<T, I>* mask, const Options& options) {
  const Stopwatch started;
  return std::make_unique<spgemm::Repeated<T>>(spgemm::factors_of(a, b, mask, options.borrow, options), limits_for<I>,
                                               options, started);
}

}  // namespace

template <Scalar T, Index I>
Csr<T, I> multiply(const CsrView<T, I>& a, const CsrView<T, I>& b, const Options& options) {
  if (options.device == Device::cuda) return multiply_on_gpu(a, b, options);
  return multiply_once<T, I>(a, b, nullptr, options);
}

template <Scalar T, Index I>
Csr<T, I> multiply_masked(const CsrView<T, I>& a, const CsrView<T, I>& b, const CsrView<T, I>& mask,
                          const Options& options) {
  return multiply_once(a, b, &mask, options);
}

template <Scalar T, Index I>
Csr<T, I> triple_product(const CsrView<T, I>& r, const CsrView<T, I>& a, const CsrView<T, I>& p,
                         const Options& options) {
  planner::require_cpu(options.device, "a triple product");
  const int threads = planner::checked_threads(options);
  SharedMatrix<T> left = spgemm::checked_factor<T>("R", r, true, threads);
  SharedMatrix<T> middle = spgemm::checked_factor<T>("A", a, true, threads);
  SharedMatrix<T> right = spgemm::checked_factor<T>("P", p, true, threads);
  return spgemm::to_csr<I>(
      spgemm::multiply_three(std::move(left), std::move(middle), std::move(right), limits_for<I>, options));
}

template <Scalar T, Index I>
Csr<T, I> transpose(const CsrView<T, I>& a) {
  const int threads = default_threads();
  return spgemm::to_csr<I>(spgemm::transposed(spgemm::checked_factor<T>("A", a, true, threads), threads));
}

template <Scalar T, Index I>
Spgemm<T, I>::Spgemm(const CsrView<T, I>& a, const CsrView<T, I>& b, const Options& options)
    : engine_(options.device == Device::cuda ? gpu::plan_spgemm<T>(a, b, options)
                                             : plan_on_cpu<T, I>(a, b, nullptr, options)) {}

template <Scalar T, Index I>
Spgemm<T, I>::Spgemm(const CsrView<T, I>& a, const CsrView<T, I>& b, const CsrView<T, I>& mask, const Options& options)
    : engine_(plan_on_cpu<T, I>(a, b, &mask, options)) {}

SW_INSTANTIATE_CSR_CLASS(SW_VALUE_TYPES, Spgemm);
SW_INSTANTIATE_CSR_FUNCTION(SW_VALUE_TYPES, multiply);
SW_INSTANTIATE_CSR_FUNCTION(SW_VALUE_TYPES, multiply_masked);
SW_INSTANTIATE_CSR_FUNCTION(SW_VALUE_TYPES, triple_product);
SW_INSTANTIATE_CSR_FUNCTION(SW_VALUE_TYPES, transpose);

}  // namespace sparsewise
