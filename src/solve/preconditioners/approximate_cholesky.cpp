// Approximate Cholesky for graph Laplacians (Kyng and Sachdeva, 2016). solve/laplacian/ has the algorithm.
#include "base/text.hpp"
#include "solve/by_parts.hpp"
#include "solve/laplacian/factorise.hpp"

namespace sparsewise::solvers {
namespace {

void require_laplacian(const Properties& found) {
  if (found.first_row_not_finite) {
    throw Error(ErrorCode::invalid_matrix, "a value is not finite", {.row = found.first_row_not_finite});
  }
  if (found.laplacian) return;
  const char* fault = !found.symmetric_where_free ? "is not symmetric"
                      : found.sign == 0           ? "has zeros or both signs on its diagonal"
                                                  : "has a row that is not diagonally dominant, or has an off-diagonal "
                                                    "entry of the diagonal's sign";
  throw NotApplicable(concat("approximate Cholesky needs a graph Laplacian, but this matrix ", fault));
}

template <Scalar T>
class ApproximateCholesky final : public PreconditionerPlan<T> {
 public:
  ApproximateCholesky(const Matrix<T>& a, const Setup& setup)
      : resources_{setup.threads, setup.memory_limit},
        definite_(setup.definite),
        factor_(factorise(a, setup.properties != nullptr ? *setup.properties : properties_of(a, setup.threads))) {}

  void apply(std::span<const T> b, std::span<T> x) const override { factor_.solve(b, x); }

  /// The samples depend on the weights, so nothing is kept. The old factor stays until the new one is complete.
  void update_values(const Matrix<T>& a) override { factor_ = factorise(a, properties_of(a, resources_.threads)); }

  [[nodiscard]] std::int64_t rows() const override { return factor_.rows(); }
  [[nodiscard]] std::int64_t cols() const override { return factor_.rows(); }
  [[nodiscard]] std::size_t bytes() const override { return factor_.bytes(); }
  [[nodiscard]] std::string details() const override {
    const std::string core =
        factor_.core_rows() > 0 ? concat(", Jacobi on the last ", factor_.core_rows(), " rows") : "";
    return concat("approximate Cholesky, ", factor_.entries(), " entries in ", factor_.stages(), " stages", core);
  }

 private:
  [[nodiscard]] laplacian::Factor factorise(const Matrix<T>& a, const Properties& found) const {
    require_laplacian(found);
    resources_.require(laplacian::Graph::bytes_for(a.rows, a.nnz()));
    return laplacian::factorise(laplacian::graph_of(a, found, definite_, resources_.threads), resources_);
  }

  planner::Resources resources_;
  bool definite_;
  laplacian::Factor factor_;
};

}  // namespace

PreconditionerKind approximate_cholesky_preconditioner() {
  return preconditioner_kind_by_parts<ApproximateCholesky>("approximate_cholesky");
}

}  // namespace sparsewise::solvers
