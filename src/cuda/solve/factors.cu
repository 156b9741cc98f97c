#include <cmath>
#include <limits>

#include "cuda/solve/factors.hpp"
#include "cuda/trsv/problem.hpp"
#include "cuda/trsv/substitution.hpp"

namespace sparsewise::cuda::solvers {
namespace {

using trsv::TriangleArrays;

// Rows are counted from the last, so that 0 means none and the highest is the first.
struct Faults {
  int bad;
  int flipped;
};

// As on the CPU, the diagonal entry stands in for the last pivot of a Neumann problem, which is zero but for rounding.
template <class T>
SW_DEVICE T mended_pivot(const TriangleArrays<T>& a, int row, T pivot, T epsilon) {
  const T diagonal = a.values[a.end[row]];
  const T share = pivot / diagonal;
  const T root = std::sqrt(epsilon);
  if (!(share >= -root && share <= root * std::sqrt(root)))
    return pivot;  // NOLINT(readability-simplify-boolean-expr): NaN
  for (int entry = a.end[row] + 1; entry < a.begin[row + 1]; ++entry) {
    if (a.values[entry] != 0) return pivot;
  }
  T rest = 0;
  for (int entry = a.begin[row]; entry < a.end[row]; ++entry) rest += a.values[entry];
  return rest / diagonal < 0 ? diagonal : pivot;
}

struct Entries {
  int begin;
  int end;
};

// The warp walks the shorter run and searches the longer, so that one full row does not make the work quadratic.
template <class T>
SW_DEVICE void eliminate(const int* col_idx, Entries from, T multiplier, Entries into, T* factor) {
  const bool walks_from = from.end - from.begin < into.end - into.begin;
  const Entries walked = walks_from ? from : into;
  const Entries searched = walks_from ? into : from;
  for (int k = walked.begin + lane_index(); k < walked.end; k += warp_size) {
    const int at = searched.begin + lower_bound(col_idx + searched.begin, searched.end - searched.begin, col_idx[k]);
    if (at < searched.end && col_idx[at] == col_idx[k])
      factor[walks_from ? at : k] -= multiplier * factor[walks_from ? k : at];
  }
}

// A warp for each row, in the order of the levels, which waits for each row that it subtracts. The ticket follows the
// flags in `done`.
template <class T>
SW_KERNEL(default_block)
void factor_rows(TriangleArrays<T> a, const int* order, T diagonal_scale, T epsilon, T* factor, unsigned* done,
                 Faults* faults) {
  const std::int64_t place = trsv::take_ticket(done + a.rows) * block_warps + warp_index();
  if (place >= a.rows) return;
  const int row = order[place];
  const int diagonal = a.end[row];
  const int end = a.begin[row + 1];
  for (int entry = a.begin[row] + lane_index(); entry < end; entry += warp_size) {
    factor[entry] = entry == diagonal ? a.values[entry] * diagonal_scale : a.values[entry];
  }
  for (int entry = a.begin[row]; entry < diagonal; ++entry) {
    const int above = a.col_idx[entry];
    wait_while(done + above, trsv::unset<unsigned>, trsv::poll_nanoseconds);
    fence();
    sync_warp(all_lanes);
    const T multiplier = factor[entry] / factor[a.end[above]];
    eliminate(a.col_idx, {a.end[above] + 1, a.begin[above + 1]}, multiplier, {entry + 1, end}, factor);
    sync_warp(all_lanes);
    if (lane_index() == 0) factor[entry] = multiplier;
  }
  fence();
  sync_warp(all_lanes);
  if (lane_index() > 0) return;
  const T pivot = factor[diagonal] = mended_pivot(a, row, factor[diagonal], epsilon);
  fence();
  publish(done + row, 0U);
  if (pivot == 0 || !is_finite(pivot)) atomic_max(&faults->bad, a.rows - row);
  if (a.values[diagonal] != 0 && (a.values[diagonal] < 0) != (pivot < 0)) atomic_max(&faults->flipped, a.rows - row);
}

template <class T>
SW_KERNEL(default_block)
void invert_diagonal(TriangleArrays<T> a, T* inverses, Faults* faults) {
  const auto row = static_cast<int>(global_thread());
  if (row >= a.rows) return;
  const T diagonal = a.values[a.end[row]];
  inverses[row] = 1 / diagonal;
  if (!is_finite(diagonal) || !is_finite(inverses[row])) atomic_max(&faults->bad, a.rows - row);
}

template <class T>
double diagonal_of(const trsv::DeviceTriangle<T>& lower, const Buffer<T>& values, int row) {
  return values.download(lower.whole.stream, lower.inner.download(lower.whole.stream, row));
}

template <class T>
Pivots factor_ilu0(const trsv::DeviceTriangle<T>& lower, const Buffer<int>& order, double shift,
                   const Buffer<T>& factor) {
  const DeviceMatrix<T>& a = lower.whole;
  const auto done = Buffer<unsigned>::ones(a.stream, a.rows + 1);
  const auto faults = Buffer<Faults>::zeros(a.stream, 1);
  launch(a.stream, warps_grid(a.rows, trsv::ticket_bytes), factor_rows<T>, lower.arrays(), order.data(),
         1 + static_cast<T>(shift), std::numeric_limits<T>::epsilon(), factor.data(), done.data(), faults.data());
  const Faults found = faults.download(a.stream, 0);
  Pivots pivots{shift};
  if (found.flipped > 0) pivots.flipped_row = a.rows - found.flipped;
  if (found.bad == 0) return pivots;
  const int row = a.rows - found.bad;
  pivots.bad = {row, diagonal_of(lower, factor, row), diagonal_of(lower, a.values, row)};
  return pivots;
}

}  // namespace

template <Scalar T>
Factors<T>::Factors(const DeviceMatrix<T>& a, Preconditioning kind, const Shift& shift, const Options& options)
    : lower_(a, true, true) {
  if (const auto gap = lower_.singular_row(false)) sparsewise::solvers::refuse_missing_diagonal(gap->row);
  if (kind == Preconditioning::jacobi) {
    inverse_diagonal_ = Buffer<T>(a.stream, a.rows);
    const auto faults = Buffer<Faults>::zeros(a.stream, 1);
    launch(a.stream, threads_grid(a.rows), invert_diagonal<T>, lower_.arrays(), inverse_diagonal_.data(),
           faults.data());
    const int row = a.rows - faults.download(a.stream, 0).bad;
    if (row < a.rows) sparsewise::solvers::refuse_jacobi(row, diagonal_of(lower_, a.values, row));
    return;
  }
  const trsv::Levels& levels = lower_.levels();
  const Buffer<int> order = group_by_key(a.stream, levels.of_rows, levels.count).members;
  const Buffer<T> factor(a.stream, a.values.size());
  pivots_ = sparsewise::solvers::factor_with_shift(
      shift, false, [&](double amount) { return factor_ilu0(lower_, order, amount, factor); });
  lower_.whole.values = factor;
  trsv::Problem<T> forward(lower_, options);
  sweeps_.push_back(planner::choose(forward, options));
  trsv::Problem<T> backward(trsv::DeviceTriangle<T>(lower_.whole, false, false), options);
  sweeps_.push_back(planner::choose(backward, options));
}

template <Scalar T>
void Factors<T>::solve(const T* b, T* x) const {
  for (const planner::Choice& sweep : sweeps_) {
    static_cast<const trsv::Plan<T>&>(*sweep.plan).apply(b, x);
    b = x;
  }
}

template <Scalar T>
std::string Factors<T>::kernels() const {
  if (sweeps_.empty()) return ", jacobi";
  return ", forward " + sweeps_[0].report.kernel + ", backward " + sweeps_[1].report.kernel;
}

template class Factors<float>;
template class Factors<double>;

}  // namespace sparsewise::cuda::solvers
