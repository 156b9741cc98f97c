// ELLPACK for one thread's rows, which ell and hyb share.
#if defined(SPARSEWISE_SPMV_ELL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_SPMV_ELL_INL
#undef SPARSEWISE_SPMV_ELL_INL
#else
#define SPARSEWISE_SPMV_ELL_INL
#endif

#include <algorithm>

#include "base/memory.hpp"
#include "ops/spmv/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmv::HWY_NAMESPACE {

/// The first `width` entries of each row, padded to that width. Eight rows are interleaved at a
/// time instead of all of them, so that the arrays are read in one stream.
template <class T>
class EllRows {
 public:
  static std::int64_t slots(std::int64_t rows, std::int64_t width) {
    return ceil_div(rows, pack_width) * pack_width * width;
  }
  static constexpr std::size_t bytes_per_slot = sizeof(T) + sizeof(Column);

  EllRows() = default;
  EllRows(const Matrix<T>& a, Range rows, std::int64_t width)
      : rows_(rows), width_(width), col_(slots(rows.size(), width), 0), values_(col_.size(), padding<T>) {
    for_each_entry(a, [&](std::int64_t slot, std::int64_t entry) { col_[slot] = a.col_idx[entry]; });
    update_values(a);
  }

  void update_values(const Matrix<T>& a) {
    for_each_entry(a, [&](std::int64_t slot, std::int64_t entry) { values_[slot] = unlike_padding(a.values[entry]); });
  }

  template <class X>
  void apply(const Operands<X> operands) const {
    const Column* col = col_.data();
    const T* values = values_.data();
    for (std::int64_t row = rows_.begin; row < rows_.end; row += pack_width) {
      Pack<X> sums = Pack<X>::zero();
      for (std::int64_t step = 0; step < width_; ++step, col += pack_width, values += pack_width) {
        sums.add_padded_product(Pack<T>::load(values), Pack<X>::gather(operands.x, col));
      }
      write_pack(operands, row, rows_.end - row, sums);
    }
  }

  [[nodiscard]] Range rows() const { return rows_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_of(col_, values_); }

 private:
  template <class Visit>
  void for_each_entry(const Pattern& a, const Visit& visit) const {
    for (std::int64_t local = 0; local < rows_.size(); ++local) {
      const Range entries = a.entries(rows_.begin + local);
      const std::int64_t first = local / pack_width * pack_width * width_ + local % pack_width;
      const std::int64_t kept = std::min(entries.size(), width_);
      for (std::int64_t step = 0; step < kept; ++step) visit(first + step * pack_width, entries.begin + step);
    }
  }

  Range rows_;
  std::int64_t width_ = 0;
  Array<Column> col_;
  Array<T> values_;
};

}  // namespace sparsewise::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
