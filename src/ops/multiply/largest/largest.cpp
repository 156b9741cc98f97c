#include "ops/multiply/largest/largest.hpp"

#include <cmath>
#include <limits>
#include <map>
#include <mutex>
#include <sparsewise/error.hpp>
#include <vector>

#include "base/prefix_sum.hpp"
#include "base/system.hpp"
#include "base/tasks.hpp"
#include "base/value_types.hpp"
#include "matrix/check.hpp"
#include "ops/spgemm/factors.hpp"
#include "plan/candidate.hpp"

namespace sparsewise::largest {
namespace {

// Work is counted in products.
constexpr double row_work = 30;
constexpr double work_per_thread = 20000;
// A chunk's entries stay in cache until they are appended to the result.
constexpr double work_per_chunk = 100000;
// So many rows share the windows of B, if there are enough for each thread.
constexpr std::int64_t least_chunk_rows = 32;
constexpr std::int64_t least_chunks_per_thread = 8;
// Memory that is only reserved costs nothing, but a process may have a limit on it.
constexpr double most_reserved_entries = 1 << 25;

double estimate_products(const Pattern& a, const Pattern& b) {
  const std::int64_t samples = std::min<std::int64_t>(a.nnz(), 997);
  double sum = 0;
  for (std::int64_t k = 0; k < samples; ++k) sum += static_cast<double>(b.length(a.col_idx[a.nnz() * k / samples]));
  return samples == 0 ? 0 : sum * static_cast<double>(a.nnz()) / static_cast<double>(samples);
}

int chunks_for(std::int64_t rows, double work, int threads) {
  constexpr double most_chunks = 1 << 20;
  const auto by_work = static_cast<std::int64_t>(std::min(work / work_per_chunk, most_chunks));
  const std::int64_t least = threads == 1 ? 1 : least_chunks_per_thread * threads;
  return static_cast<int>(std::min(rows, std::max(least, std::min(by_work, rows / least_chunk_rows))));
}

/// Appends the chunks' entries in order, as they come. So nothing has to be counted first, and the result is the only
/// large array that is written.
template <class T>
class Collector {
 public:
  Collector(double likely_entries, std::size_t memory_limit) : memory_limit_(memory_limit) {
    const auto reserved = static_cast<std::size_t>(std::min(likely_entries, most_reserved_entries));
    all_.col_idx.reserve(reserved);
    all_.values.reserve(reserved);
  }

  /// Empty arrays, which may have room from an earlier chunk.
  Entries<T> take_spare() {
    const std::lock_guard lock(mutex_);
    if (spares_.empty()) return {};
    Entries<T> spare = std::move(spares_.back());
    spares_.pop_back();
    return spare;
  }

  /// One thread at a time appends all that is due, and the others go back to work.
  void add(std::int64_t chunk, Entries<T> entries) {
    std::unique_lock lock(mutex_);
    admit(std::ssize(entries.values));
    early_.emplace(chunk, std::move(entries));
    // `due_` moves on only after the copy, so no other thread finds a chunk meanwhile.
    for (auto next = early_.extract(due_); !next.empty(); next = early_.extract(++due_)) {
      lock.unlock();
      move_to_end(next.mapped().col_idx, all_.col_idx);
      move_to_end(next.mapped().values, all_.values);
      lock.lock();
      spares_.push_back(std::move(next.mapped()));
    }
  }

  Entries<T> finish() {
    if (all_.values.size() < all_.values.capacity() / 3) {
      all_.col_idx.shrink_to_fit();
      all_.values.shrink_to_fit();
    }
    return std::move(all_);
  }

 private:
  template <class E>
  static void move_to_end(Array<E>& from, Array<E>& to) {
    to.resize(to.size() + from.size());
    std::ranges::copy(from, to.end() - std::ssize(from));
    from.clear();
  }

  // An array that grows is held twice for a moment.
  void admit(std::int64_t entries) {
    admitted_ += entries;
    const double bytes = static_cast<double>(admitted_) * (sizeof(Column) + sizeof(T));
    const double limit = memory_limit_ > 0 ? static_cast<double>(memory_limit_) : usable_memory() / 2;
    if (bytes <= limit) return;
    throw Error(ErrorCode::too_large, concat("the entries that are kept need more than ",
                                             memory_limit_ > 0 ? "the limit of " : "half the memory, ",
                                             bytes_text(limit), "; lower top_k or raise the threshold"));
  }

  std::size_t memory_limit_;
  std::mutex mutex_;
  std::int64_t admitted_ = 0;
  std::int64_t due_ = 0;
  std::map<std::int64_t, Entries<T>> early_;
  std::vector<Entries<T>> spares_;
  Entries<T> all_;
};

void check_request(const Largest& wanted, const Options& options) {
  planner::require_cpu(options.device, "a product with top_k or a threshold");
  const auto refuse = [](const auto&... cause) { throw Error(ErrorCode::invalid_argument, concat(cause...)); };
  if (wanted.top_k.value_or(0) < 0) refuse("top_k is ", *wanted.top_k, "; it cannot be negative");
  if (std::isnan(wanted.threshold.value_or(0))) refuse("the threshold is NaN");
  if (!options.kernel.empty()) refuse("a product with top_k or a threshold has no kernels to choose from");
}

template <RealScalar T>
double rounded_to(double value) {
  return std::abs(value) > std::numeric_limits<T>::max() ? value * HUGE_VAL : static_cast<T>(value);
}

}  // namespace

template <RealScalar T>
template <Index I>
FirstFactor<T>::FirstFactor(const CsrView<T, I>& a, int threads)
    : matrix{{a.rows, a.cols, a.row_ptr.data()}, a.values.data()} {
  spgemm::naming("A", [&] { check_entries(checked_shape(a), threads); });
  if constexpr (std::same_as<I, Column>) {
    matrix.col_idx = a.col_idx.data();
  } else {
    narrowed.resize(a.col_idx.size());
    parallel_copy(a.col_idx, narrowed.data(), threads);
    matrix.col_idx = narrowed.data();
  }
}

template <RealScalar T>
Result<T> find(const Matrix<T>& a, const Matrix<T>& b, Largest wanted, const Options& options) {
  check_request(wanted, options);
  if (a.cols != b.rows) {
    throw Error(ErrorCode::invalid_argument, concat("A is ", a.rows, " x ", a.cols, " and B is ", b.rows, " x ", b.cols,
                                                    ", but B needs a row for each column of A"));
  }
  if (wanted.top_k == 0) return {a.rows, b.cols, Array<std::int64_t>(a.rows + 1, 0), {}};
  if (wanted.threshold) wanted.threshold = rounded_to<T>(*wanted.threshold);
  const double products = estimate_products(a, b);
  const double work = products + row_work * static_cast<double>(a.rows);
  const auto threads =
      static_cast<int>(std::clamp<double>(work / work_per_thread, 1, planner::checked_threads(options)));
  const int chunks = chunks_for(a.rows, work, threads);
  Array<std::int64_t> row_ptr(a.rows + 1);
  const FullRows<T> full_rows(a, b, products, threads);
  const Job<T> job{a, b, full_rows, wanted, row_ptr.data() + 1};
  const double most_entries = static_cast<double>(a.rows) * std::min(wanted.top_k.value_or(b.cols), b.cols);
  Collector<T> collector(std::min(most_entries, 1.25 * products), options.memory_limit);
  std::vector<std::unique_ptr<Finder<T>>> finders(threads);
  for_each_task(chunks, threads, [&](std::int64_t chunk, int worker) {
    if (!finders[worker]) finders[worker] = make_finder(job);
    Entries<T> found = collector.take_spare();
    finders[worker]->find(balanced_rows(a, static_cast<int>(chunk), chunks, 2), found);
    collector.add(chunk, std::move(found));
  });
  row_ptr[0] = 0;
  prefix_sum(std::span(row_ptr), threads);
  return {a.rows, b.cols, std::move(row_ptr), collector.finish()};
}

#define SW_FIRST_FACTORS(T)                                                   \
  template FirstFactor<T>::FirstFactor(const CsrView<T, std::int32_t>&, int); \
  template FirstFactor<T>::FirstFactor(const CsrView<T, std::int64_t>&, int);
SW_INSTANTIATE(SW_REAL_TYPES, SW_FIRST_FACTORS);
SW_INSTANTIATE_FUNCTION(SW_REAL_TYPES, find);

}  // namespace sparsewise::largest

namespace sparsewise {

template <RealScalar T, Index I>
Csr<T, I> multiply_largest(const CsrView<T, I>& a, const CsrView<T, I>& b, const Largest& wanted,
                           const Options& options) {
  largest::check_request(wanted, options);
  const int threads = planner::checked_threads(options);
  const largest::FirstFactor<T> first(a, threads);
  largest::Result<T> c =
      largest::find<T>(first.matrix, spgemm::checked_factor<T>("B", b, true, threads), wanted, options);
  if (!std::in_range<I>(c.row_ptr.back())) {
    throw Error(ErrorCode::too_large, concat(c.row_ptr.back(), " nonzeros need 64-bit indices"));
  }
  return largest::to_csr<I>(std::move(c));
}

SW_INSTANTIATE_CSR_FUNCTION(SW_REAL_TYPES, multiply_largest);

}  // namespace sparsewise
