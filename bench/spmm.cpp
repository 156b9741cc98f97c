// The default plan for a sparse matrix times a dense block, against MKL and Eigen.
#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <sparsewise/sparsewise.hpp>
#include <stdexcept>

#include "base/stopwatch.hpp"
#include "mkl.hpp"
#include "race.hpp"

namespace sparsewise::bench {
namespace {

using Product = std::function<void()>;

struct Contender {
  double setup_seconds;
  Product product;
};

class SpmmRace {
 public:
  SpmmRace(const Csr<double>& a, const Arguments& arguments)
      : a_(a),
        columns_(static_cast<int>(arguments.number("columns"))),
        order_(arguments.text("order") == "rows" ? Order::row_major : Order::column_major),
        options_{.expected_calls = arguments.number("calls"), .kernel = arguments.text("kernel")},
        x_(random_vector<double>(a.cols * columns_)),
        y_(a.rows * columns_) {}

  void run(const Case& raced, Results& results) {
    const Product eigen =
        order_ == Order::row_major ? eigen_product<Eigen::RowMajor>() : eigen_product<Eigen::ColMajor>();
    eigen();
    const Array<double> expected = y_;

    std::string kernel;
    const std::vector<Contender> all{set_up([&] { return our_product(kernel); }),
                                     set_up([&] { return mkl_product(false); }),
                                     set_up([&] { return mkl_product(true); }),
                                     {0, eigen}};
    std::vector<Product> products;
    for (const Contender& contender : all) {
      check_answer(contender.product, expected, raced);
      products.push_back(contender.product);
    }
    const std::vector<double> seconds = take_turns(products);
    const auto job = [&](std::size_t k) {
      return all[k].setup_seconds + static_cast<double>(options_.expected_calls) * seconds[k];
    };
    results.add(raced, kernel,
                {{"vs_best", std::min({seconds[1], seconds[2], seconds[3]}) / seconds[0]},
                 {"vs_mkl", seconds[1] / seconds[0]},
                 {"vs_mkl_opt", seconds[2] / seconds[0]},
                 {"vs_eigen", seconds[3] / seconds[0]},
                 {"job_vs_best", std::min({job(1), job(2), job(3)}) / job(0)},
                 {"gflops", 2e-9 * static_cast<double>(a_.values.size()) * columns_ / seconds[0]},
                 {"plan_calls", all[0].setup_seconds / seconds[0]}});
  }

 private:
  static Contender set_up(const std::function<Product()>& make) {
    let_threads_sleep();
    const Stopwatch watch;
    Product product = make();
    return {watch.seconds(), std::move(product)};
  }

  Product our_product(std::string& kernel) {
    const auto plan = std::make_shared<Spmm<double>>(a_.view(), columns_, order_, options_);
    kernel = concat(plan->report().kernel, "@", plan->report().threads);
    return [this, plan] { plan->apply({a_.cols, columns_, x_, order_}, {a_.rows, columns_, y_, order_}); };
  }

  Product mkl_product(bool optimized) {
    const matrix_descr kind{SPARSE_MATRIX_TYPE_GENERAL, SPARSE_FILL_MODE_FULL, SPARSE_DIAG_NON_UNIT};
    const bool by_rows = order_ == Order::row_major;
    const sparse_layout_t layout = by_rows ? SPARSE_LAYOUT_ROW_MAJOR : SPARSE_LAYOUT_COLUMN_MAJOR;
    const std::shared_ptr<sparse_matrix> matrix = mkl_matrix(a_.view());
    if (optimized) {
      check(mkl_sparse_set_mm_hint(matrix.get(), SPARSE_OPERATION_NON_TRANSPOSE, kind, layout, columns_,
                                   static_cast<int>(options_.expected_calls)));
      check(mkl_sparse_optimize(matrix.get()));
    }
    return [=, this] {
      check(mkl_sparse_d_mm(SPARSE_OPERATION_NON_TRANSPOSE, 1, matrix.get(), kind, layout, x_.data(), columns_,
                            by_rows ? columns_ : static_cast<int>(a_.cols), 0, y_.data(),
                            by_rows ? columns_ : static_cast<int>(a_.rows)));
    };
  }

  template <int Storage>
  Product eigen_product() {
    return [this] {
      using Block = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Storage>;
      const Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>> matrix(
          a_.rows, a_.cols, std::ssize(a_.values), a_.row_ptr.data(), a_.col_idx.data(), a_.values.data());
      Eigen::Map<Block>(y_.data(), a_.rows, columns_).noalias() =
          matrix * Eigen::Map<const Block>(x_.data(), a_.cols, columns_);
    };
  }

  void check_answer(const Product& product, const Array<double>& expected, const Case& raced) {
    std::ranges::fill(y_, 12345);
    product();
    const double bound = 1e-10 * std::abs(std::ranges::max(expected, {}, [](double y) { return std::abs(y); }));
    if (std::ranges::equal(y_, expected, [&](double y, double right) { return std::abs(y - right) <= bound; })) return;
    throw std::runtime_error("a wrong answer for " + raced.entry.name);
  }

  const Csr<double>& a_;
  int columns_;
  Order order_;
  Options options_;
  Array<double> x_;
  Array<double> y_;
};

}  // namespace
}  // namespace sparsewise::bench

int main(int argc, char** argv) {
  using namespace sparsewise::bench;
  return run_races(argc, argv, {{"calls", "1000"}, {"columns", "8"}, {"order", "rows"}, {"kernel", ""}},
                   [](const Case& raced, const Arguments& arguments, Results& results) {
                     SpmmRace(raced.matrix, arguments).run(raced, results);
                   });
}
