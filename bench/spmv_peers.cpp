#include "spmv_peers.hpp"

#include <rsb.h>

#include <Eigen/SparseCore>
#include <memory>
#include <stdexcept>
#include <tuple>

#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "base/value_types.hpp"
#include "mkl.hpp"

namespace sparsewise::bench {
namespace {

template <class T>
struct Job {
  const Csr<T>* a;
  bool symmetric;
  const T* x;
  T* y;
};

template <class T>
std::function<void()> mkl_product(Job<T> job, std::int64_t calls_to_optimize_for) {
  constexpr auto mirrored = ComplexScalar<T> ? SPARSE_MATRIX_TYPE_HERMITIAN : SPARSE_MATRIX_TYPE_SYMMETRIC;
  const matrix_descr kind{job.symmetric ? mirrored : SPARSE_MATRIX_TYPE_GENERAL,
                          job.symmetric ? SPARSE_FILL_MODE_LOWER : SPARSE_FILL_MODE_FULL, SPARSE_DIAG_NON_UNIT};
  const std::shared_ptr<sparse_matrix> matrix = mkl_matrix(job.a->view());
  if (calls_to_optimize_for > 0) {
    check(mkl_sparse_set_mv_hint(matrix.get(), SPARSE_OPERATION_NON_TRANSPOSE, kind,
                                 static_cast<int>(calls_to_optimize_for)));
    check(mkl_sparse_optimize(matrix.get()));
  }
  return [=] {
    const std::tuple products{&mkl_sparse_s_mv, &mkl_sparse_d_mv, &mkl_sparse_c_mv, &mkl_sparse_z_mv};
    using Product = sparse_status_t (*)(sparse_operation_t, T, sparse_matrix_t, matrix_descr, const T*, T, T*);
    check(std::get<Product>(products)(SPARSE_OPERATION_NON_TRANSPOSE, 1, matrix.get(), kind, job.x, 0, job.y));
  };
}

template <class T>
std::function<void()> eigen_product(Job<T> job) {
  return [job] {
    using Vector = Eigen::Vector<T, Eigen::Dynamic>;
    const Csr<T>& a = *job.a;
    const Eigen::Map<const Eigen::SparseMatrix<T, Eigen::RowMajor>> matrix(
        a.rows, a.cols, std::ssize(a.values), a.row_ptr.data(), a.col_idx.data(), a.values.data());
    const Eigen::Map<const Vector> x(job.x, a.cols);
    Eigen::Map<Vector> y(job.y, a.rows);
    if (job.symmetric) {
      y.noalias() = matrix.template selfadjointView<Eigen::Lower>() * x;
    } else {
      y.noalias() = matrix * x;
    }
  };
}

void check_rsb(rsb_err_t status) {
  if (status != RSB_ERR_NO_ERROR) throw std::runtime_error(concat("librsb failed with status ", status));
}

template <class T>
std::function<void()> rsb_product(Job<T> job) {
  static const rsb_err_t started = rsb_lib_init(nullptr);
  check_rsb(started);
  constexpr int tuning_rounds = 2;
  constexpr double seconds_per_trial = 0.002;
  static constexpr T one = 1;
  static constexpr T zero = 0;
  const Csr<T>& a = *job.a;
  rsb_err_t status = RSB_ERR_NO_ERROR;
  rsb_mtx_t* tuned = rsb_mtx_alloc_from_csr_const(
      a.values.data(), a.row_ptr.data(), a.col_idx.data(), a.row_ptr.back(),
      std::same_as<T, double> ? RSB_NUMERICAL_TYPE_DOUBLE : RSB_NUMERICAL_TYPE_FLOAT, a.rows, a.cols, 1, 1,
      RSB_FLAG_DEFAULT_RSB_MATRIX_FLAGS | (job.symmetric ? RSB_FLAG_LOWER_SYMMETRIC : 0), &status);
  check_rsb(status);
  check_rsb(rsb_tune_spmm(&tuned, nullptr, nullptr, tuning_rounds, seconds_per_trial, RSB_TRANSPOSITION_N, &one,
                          nullptr, 1, RSB_FLAG_WANT_COLUMN_MAJOR_ORDER, job.x, a.cols, &zero, job.y, a.rows));
  const std::shared_ptr<rsb_mtx_t> matrix(tuned, rsb_mtx_free);
  return [=] { check_rsb(rsb_spmv(RSB_TRANSPOSITION_N, &one, matrix.get(), job.x, 1, &zero, job.y, 1)); };
}

}  // namespace

template <Scalar T>
std::vector<SpmvPeer> spmv_peers(const Csr<T>& a, bool symmetric, std::int64_t calls, const Array<T>& x, Array<T>& y) {
  const Job<T> job{&a, symmetric, x.data(), y.data()};
  std::vector<SpmvPeer> peers;
  const auto add = [&](const char* name, const SetUp& set_up) {
    const Stopwatch watch;
    std::function<void()> product = set_up();
    peers.push_back({name, watch.seconds(), std::move(product), set_up});
  };
  add("mkl", [=] { return mkl_product(job, 0); });
  add("mkl_opt", [=] { return mkl_product(job, calls); });
  add("eigen", [=] { return eigen_product(job); });
  if constexpr (RealScalar<T>) add("librsb", [=] { return rsb_product(job); });
  return peers;
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, spmv_peers);

}  // namespace sparsewise::bench
