#include "mkl.hpp"

#include <stdexcept>

#include "base/text.hpp"

namespace sparsewise::bench {
namespace {

// MKL takes the arrays as mutable, but changes them only when asked to sort or set values.
template <class T, class Create>
MklMatrix create_with(const CsrView<T>& a, Create create) {
  auto* row_ptr = const_cast<int*>(a.row_ptr.data());
  sparse_matrix_t handle = nullptr;
  check(create(&handle, SPARSE_INDEX_BASE_ZERO, static_cast<int>(a.rows), static_cast<int>(a.cols), row_ptr,
               row_ptr + 1, const_cast<int*>(a.col_idx.data()), const_cast<T*>(a.values.data())));
  return {handle, mkl_sparse_destroy};
}

}  // namespace

void check(sparse_status_t status) {
  if (status != SPARSE_STATUS_SUCCESS)
    throw std::runtime_error(concat("MKL failed with status ", static_cast<int>(status)));
}

MklMatrix mkl_matrix(const CsrView<double>& a) { return create_with(a, mkl_sparse_d_create_csr); }
MklMatrix mkl_matrix(const CsrView<float>& a) { return create_with(a, mkl_sparse_s_create_csr); }
MklMatrix mkl_matrix(const CsrView<std::complex<double>>& a) { return create_with(a, mkl_sparse_z_create_csr); }
MklMatrix mkl_matrix(const CsrView<std::complex<float>>& a) { return create_with(a, mkl_sparse_c_create_csr); }

}  // namespace sparsewise::bench
