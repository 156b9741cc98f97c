#pragma once

#include <complex>

// MKL lets its caller name its complex types.
#define MKL_Complex8 std::complex<float>
#define MKL_Complex16 std::complex<double>
#include <mkl_spblas.h>

#include <memory>
#include <sparsewise/csr.hpp>

namespace sparsewise::bench {

using MklMatrix = std::unique_ptr<sparse_matrix, decltype(&mkl_sparse_destroy)>;

/// Throws unless MKL succeeded.
void check(sparse_status_t status);

/// MKL's handle on arrays that outlive it.
MklMatrix mkl_matrix(const CsrView<double>& a);
MklMatrix mkl_matrix(const CsrView<float>& a);
MklMatrix mkl_matrix(const CsrView<std::complex<double>>& a);
MklMatrix mkl_matrix(const CsrView<std::complex<float>>& a);

}  // namespace sparsewise::bench
