// The one form in which GPU kernels see a matrix: in device memory, checked, with 32-bit indices and rising columns.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <sparsewise/options.hpp>

#include "cuda/arrays.hpp"
#include "cuda/rows.hpp"
#include "matrix/canonical.hpp"
#include "ops/engines.hpp"
#include "plan/problem.hpp"

namespace sparsewise::cuda {

using planner::Resources;
using planner::Threading;

struct DevicePattern {
  Stream stream;
  int rows = 0;
  int cols = 0;
  Buffer<int> row_ptr{};
  Buffer<int> col_idx{};

  [[nodiscard]] int nnz() const { return static_cast<int>(col_idx.size()); }
  [[nodiscard]] double mean_length() const { return rows == 0 ? 0 : static_cast<double>(nnz()) / rows; }
  [[nodiscard]] PatternArrays arrays() const { return {rows, cols, row_ptr.data(), col_idx.data()}; }
  [[nodiscard]] std::size_t bytes() const { return device_bytes(row_ptr, col_idx); }
};

/// Copies share their arrays.
template <class T>
struct DeviceMatrix : DevicePattern {
  Buffer<T> values{};

  [[nodiscard]] CsrArrays<T> arrays() const { return {DevicePattern::arrays(), values.data()}; }

  [[nodiscard]] Csr<T, int> download() const {
    return {rows, cols, row_ptr.download(stream), col_idx.download(stream), values.download(stream)};
  }
};

template <class T>
Matrix<T> matrix_of(const Csr<T, int>& a) {
  return {{a.rows, a.cols, a.row_ptr.data(), a.col_idx.data()}, a.values.data()};
}

/// Refuses `what`, such as "the result", if kernels cannot count its entries.
void check_entry_count(std::string_view what, std::int64_t entries);

DevicePattern upload(const Stream& stream, const Pattern& a);

/// The way from a caller's arrays, in host or device memory, to a `DeviceMatrix`. Device arrays with rising
/// columns stay on the device. Any others go through the host, which also words every refusal.
template <Scalar T>
class Intake {
 public:
  Intake(const ViewOf<T>& a, const Options& options);

  [[nodiscard]] const DevicePattern& pattern() const { return pattern_; }
  /// With the values of the constructor's view, which must still be there.
  [[nodiscard]] DeviceMatrix<T> first_matrix() const { return with_values(first_values_, borrow_); }
  /// The same for work that ends before the caller goes on, which needs no copy of values that are on the device.
  [[nodiscard]] DeviceMatrix<T> fleeting_matrix() const { return with_values(first_values_, true); }
  /// With a copy of other values in the caller's order.
  [[nodiscard]] DeviceMatrix<T> with_values(std::span<const T> values) const { return with_values(values, false); }
  /// With a copy of the values of a matrix that has the same entries, in any order. It refuses any other.
  [[nodiscard]] DeviceMatrix<T> with_values_of(const ViewOf<T>& a) const;
  /// Refuses an update if a plan of this size borrowed its values, and the memory limit has no room for a copy.
  void require_room_for_update(std::size_t planned_bytes) const;

 private:
  template <Index I>
  bool take_on_device(const PatternView<I>& a);
  template <Index I>
  void take_through_host(const PatternView<I>& a, int threads);
  [[nodiscard]] DeviceMatrix<T> with_values(std::span<const T> values, bool borrow) const;

  DevicePattern pattern_;
  bool borrow_;
  std::size_t memory_limit_;
  std::size_t borrowed_bytes_ = 0;  // Of values.
  std::span<const T> first_values_;
  std::optional<CanonicalPattern> reordering_;  // Only if the caller's columns do not rise.
};

}  // namespace sparsewise::cuda
