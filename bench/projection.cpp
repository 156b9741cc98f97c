// Projects the speed-up on more threads than this machine has: race_projection [RECIPE...]
//
// It replaces the library's three ways of running threads at link time. Parts run in turn and are timed, and a parallel
// step counts as its longest part, or for a pipeline its longest chain. Serial time counts in full. Memory bandwidth
// and the cost of signals between cores are left out, so a real machine will do worse. A figure in brackets leaves out
// freeing the plan or the result.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <optional>
#include <sparsewise/sparsewise.hpp>
#include <string>
#include <utility>
#include <vector>

#include "base/memory.hpp"
#include "base/pipeline.hpp"
#include "base/stealing.hpp"
#include "base/stopwatch.hpp"
#include "base/team.hpp"
#include "base/threads.hpp"
#include "generate/generate.hpp"

namespace sparsewise {
namespace {

int projected_threads = 1;
bool inside_step = false;
double overlapped_seconds = 0;

template <class Part>
double seconds_of(const Part& part) {
  const Stopwatch watch;
  part();
  return watch.seconds();
}

// Adds up the parts of one parallel step. A step within another runs on one thread, as it does in the library.
class Step {
 public:
  explicit Step(int threads) : nested_(std::exchange(inside_step, true)), ends_(nested_ ? 1 : threads) {}
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() {
    inside_step = nested_;
    if (!nested_) overlapped_seconds += watch_.seconds() - std::ranges::max(ends_);
  }

  [[nodiscard]] int threads() const { return static_cast<int>(ends_.size()); }
  [[nodiscard]] int first_free() const { return static_cast<int>(std::ranges::min_element(ends_) - ends_.begin()); }

  /// Returns when the part would end.
  double add(int thread, double seconds, double ready = 0) {
    return ends_[thread] = std::max(ends_[thread], ready) + seconds;
  }

 private:
  bool nested_;
  std::vector<double> ends_;
  Stopwatch watch_;  // It also covers the bookkeeping here, which is no serial time of the library's.
};

}  // namespace

int default_threads() { return projected_threads; }
int started_threads() { return projected_threads; }

void run_team(int threads, void (*body)(const void*, int, int), const void* context) {
  Step step(threads);
  for (int member = 0; member < step.threads(); ++member) {
    step.add(member, seconds_of([&] { body(context, member, step.threads()); }));
  }
}

// Each share is timed in one go, since its thread would have a cache to itself. The items are then dealt out.
void run_shares(std::int64_t items, int threads, const std::function<void(int, std::int64_t)>& body) {
  Step step(threads);
  std::vector<Range> left(step.threads());
  std::vector<double> seconds(items);
  for (int member = 0; member < step.threads(); ++member) {
    left[member] = share(items, member, step.threads());
    for (std::int64_t item = left[member].begin; item < left[member].end; ++item) {
      seconds[item] = seconds_of([&] { body(member, item); });
    }
  }
  for (std::int64_t done = 0; done < items; ++done) {
    const int member = step.first_free();
    int owner = member;
    while (left[owner].size() == 0) owner = (owner + 1) % step.threads();
    step.add(member, seconds[left[owner].begin++]);
  }
}

void run_pipeline(const Pipeline& pipeline, void (*body)(const void*, std::int32_t), const void* context) {
  Step step(static_cast<int>(pipeline.firsts.size()));
  std::vector<double> ends;
  ends.reserve(pipeline.steps.size());
  for (const Pipeline::Step& next : pipeline.steps) {
    double ready = 0;
    for (const Pipeline::Wait& wait : next.waits) ready = std::max(ready, ends[wait.step]);
    const auto part = [&] { body(context, static_cast<std::int32_t>(ends.size())); };
    ends.push_back(step.add(next.thread % step.threads(), seconds_of(part), ready));
  }
}

namespace {

constexpr int turns_of_setup = 3;
// A part of a call takes about 60 µs, which one interrupt of the machine can double.
constexpr int turns_of_call = 20;
constexpr std::int64_t block_columns = 8;
constexpr double most_products = 1e9;
constexpr double products_of_batch = 5e7;

using Matrix32 = Csr<double>;

struct Seconds {
  double in_all = NAN;
  double before_freeing = NAN;  // One thread hands the result's pages back to the system.
};

template <class Work>
Seconds projected_seconds(const Work& work, int turns = turns_of_setup) {
  Seconds least{HUGE_VAL, HUGE_VAL};
  for (int turn = 0; turn < turns; ++turn) {
    overlapped_seconds = 0;
    const Stopwatch watch;
    {
      [[maybe_unused]] const auto result = work();
      least.before_freeing = std::min(least.before_freeing, watch.seconds() - overlapped_seconds);
    }
    least.in_all = std::min(least.in_all, watch.seconds() - overlapped_seconds);
  }
  return least;
}

template <class Call>
Seconds projected_call(const Call& call) {
  return {projected_seconds([&] { return call(), 0; }, turns_of_call).in_all};
}

// All the work of a forward solve, over that of its longest chain of rows.
double bound_of_levels(const Matrix32& a) {
  std::vector<double> chain(a.rows);
  double total = 0;
  for (std::int64_t row = 0; row < a.rows; ++row) {
    double work = 1;
    for (int k = a.row_ptr[row]; k < a.row_ptr[row + 1] && a.col_idx[k] < row; ++k, ++work) {
      chain[row] = std::max(chain[row], chain[a.col_idx[k]]);
    }
    chain[row] += work;
    total += work;
  }
  return total / std::ranges::max(chain);
}

double products_of_square(const Matrix32& a) {
  double products = 0;
  for (const int col : a.col_idx) products += a.row_ptr[col + 1] - a.row_ptr[col];
  return products;
}

// The square of a power-law graph does not fit in memory. Markov clustering computes it in batches of columns, and
// this is the right factor of one.
std::optional<Matrix32> batch_of_columns(const Matrix32& a) {
  if (products_of_square(a) <= most_products) return std::nullopt;
  const auto step = static_cast<int>(products_of_square(a) / products_of_batch);
  Matrix32 batch{a.rows, ceil_div(a.cols, step)};
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (int k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) {
      if (a.col_idx[k] % step != 0) continue;
      batch.col_idx.push_back(a.col_idx[k] / step);
      batch.values.push_back(a.values[k]);
    }
    batch.row_ptr.push_back(static_cast<int>(batch.col_idx.size()));
  }
  return batch;
}

// Trials would time the parts in turn, so plans are chosen by prediction.
std::vector<Seconds> seconds_of_each_operation(const Matrix32& a, int threads) {
  projected_threads = threads;
  const Options options{.effort = Effort::predict};
  const Array<double> x(a.cols * block_columns, 1.0);
  Array<double> y(a.rows * block_columns, 0.0);
  const std::span x_vector(x.data(), a.cols);
  const std::span y_vector(y.data(), a.rows);
  const Spmv<double> product(a.view(), options);
  const Spmm<double> block_product(a.view(), block_columns, Order::row_major, options);
  const Trsv<double> solve(a.view(), Triangle::lower, Diagonal::stored, options);
  const std::optional<Matrix32> batch = batch_of_columns(a);
  return {projected_seconds([&] { return Spmv<double>(a.view(), options); }),
          projected_call([&] { product.apply(x_vector, y_vector); }),
          projected_call([&] {
            block_product.apply({a.cols, block_columns, x}, {a.rows, block_columns, y});
          }),
          projected_seconds([&] { return multiply(a.view(), batch ? batch->view() : a.view()); }),
          projected_seconds([&] { return Preconditioner<double>(a.view(), Preconditioning::ilu0, {}, options); }),
          projected_call([&] { solve.apply(x_vector, y_vector); })};
}

void project(const std::string& recipe) {
  projected_threads = 1;
  const Csr<double, std::int64_t> wide = generate(recipe);
  const Matrix32 a{wide.rows,
                   wide.cols,
                   {wide.row_ptr.begin(), wide.row_ptr.end()},
                   {wide.col_idx.begin(), wide.col_idx.end()},
                   wide.values};
  const std::vector<Seconds> alone = seconds_of_each_operation(a, 1);
  for (const int threads : {16, 64}) {
    const std::vector<Seconds> together = seconds_of_each_operation(a, threads);
    std::printf("| %s | %zu | %d |", recipe.c_str(), a.values.size(), threads);
    for (std::size_t k = 0; k < alone.size(); ++k) {
      std::printf(" %.1f", alone[k].in_all / together[k].in_all);
      const double unfreed = alone[k].before_freeing / together[k].before_freeing;
      if (!std::isnan(unfreed)) std::printf(" (%.1f)", unfreed);
      std::printf(" |");
    }
    std::printf(" %.1f |\n", std::min<double>(threads, bound_of_levels(a)));
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace sparsewise

int main(int argc, char** argv) try {
  std::vector<std::string> recipes(argv + 1, argv + argc);
  if (recipes.empty()) {
    recipes = {"stencil3d:rows=1.45e6,points=7,coefficients=varying", "fem:rows=1.3e5,unknowns=3", "mesh:rows=7e5",
               "powerlaw:rows=8e5,degree=12"};
  }
  std::printf("| matrix | nonzeros | threads | planning | SpMV | block product | SpGEMM | ILU(0) | solve | bound |\n");
  std::printf("|---|---|---|---|---|---|---|---|---|---|\n");
  for (const std::string& recipe : recipes) sparsewise::project(recipe);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
