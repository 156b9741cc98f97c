// What sparsewise.torch stands on. Its values come with every call, since an optimiser changes them unannounced.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <sparsewise/spmm.hpp>
#include <tuple>

#include "base/openmp_host.hpp"
#include "base/system.hpp"
#include "bindings.hpp"
#include "matrix/block.hpp"
#include "matrix/shared.hpp"
#include "ops/sampled.hpp"

namespace sparsewise::python {
namespace {

/// Blocks of one shape, whose rows are contiguous and do not overlap.
template <class T>
using Batch = nb::ndarray<T, nb::ndim<3>, nb::device::cpu>;

template <class T>
BlockView<T> block_of(const Batch<T>& batch, std::size_t index) {
  const auto rows = static_cast<std::int64_t>(batch.shape(1));
  const auto cols = static_cast<std::int64_t>(batch.shape(2));
  const BlockShape shape{rows, cols, rows > 1 ? batch.stride(1) : cols};
  T* const first = batch.data() + static_cast<std::int64_t>(index) * batch.stride(0);
  return {rows, cols, {first, static_cast<std::size_t>(shape.extent())}, Order::row_major, shape.stride};
}

template <class T>
BlockView<T> as_column(const BlockView<T>& block) {
  return {block.rows, 1, block.values, Order::column_major};
}

template <class T>
bool have_same_bits(std::span<const T> first, std::span<const T> second, int threads) {
  constexpr std::int64_t grain = 1 << 16;
  if (first.empty() || first.size() != second.size()) return first.size() == second.size();
  const int parts = threads_for(std::ssize(first), grain, threads);
  std::atomic<bool> same = true;
  parallel_for(parts, [&](int part) {
    const Range own = share(std::ssize(first), part, parts);
    if (std::memcmp(&first[own.begin], &second[own.begin], own.size() * sizeof(T)) != 0) same = false;
  });
  return same;
}

// PyTorch does not ask for them, and a fresh result's page faults can take longer than the product.
void use_huge_pages(void* memory, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, memory, bytes) != nullptr)
    advise_huge_pages(memory, bytes / huge_page * huge_page);
}

/// The plans of one pattern and of its transpose.
template <RealScalar T>
class Products {
 public:
  /// Entry k of `a` has the value `places[k]` of a call, or k if there are no `places`.
  template <Index I>
  Products(const PatternView<I>& a, std::span<const I> places, int threads)
      : pattern_(checked(a, threads)),
        places_(places.begin(), places.end()),
        entries_(a.col_idx.size()),
        threads_(threads) {
    if (!places.empty()) check_length("places", places.size(), entries_, "one for each stored entry");
    if (std::ranges::any_of(places, [this](I place) { return place < 0 || place >= entries_; })) {
      throw Error(ErrorCode::invalid_matrix, "the pattern refers to a value that it does not have");
    }
  }

  void multiply(std::span<const T> values, const Batch<const T>& x, const Batch<T>& y, bool transposed,
                std::int64_t expected_calls) {
    note(values);
    // The kernels for vectors are several times faster, and take a block of one column if that is contiguous.
    const bool is_vector = x.shape(2) == 1 && x.stride(1) == 1;
    const Order order = is_vector ? Order::column_major : Order::row_major;
    const Spmm<T>& plan = current_plan(transposed, x.shape(2), order, expected_calls);
    for (std::size_t k = 0; k < x.shape(0); ++k) {
      check_interrupt();
      is_vector ? plan.apply(as_column(block_of(x, k)), as_column(block_of(y, k)))
                : plan.apply(block_of(x, k), block_of(y, k));
    }
  }

 private:
  struct Plan {
    Spmm<T> product;
    std::int64_t edition;
  };

  template <Index I>
  static std::shared_ptr<const SharedPattern> checked(const PatternView<I>& a, int threads) {
    check_shape(a);
    return std::make_shared<SharedPattern>(a, false, threads);
  }

  // Widths of one class are best served alike, and a network has few of them.
  static int class_of(std::int64_t columns) { return columns <= 4 ? 0 : columns <= 32 ? 1 : 2; }

  // PyTorch's version counters miss writes through `data`, through NumPy and through other aliases.
  void note(std::span<const T> values) {
    check_length("values", values.size(), entries_, "one for each stored entry");
    if (have_same_bits<T>(values, values_, threads_)) return;
    ++edition_;
    values_.resize(values.size());
    parallel_copy(values, values_.data(), threads_);
  }

  // A plan is predicted and never replaced, so that equal calls give equal bits, as `gradcheck` demands.
  const Spmm<T>& current_plan(bool transposed, std::int64_t columns, Order order, std::int64_t expected_calls) {
    const std::tuple key(transposed, class_of(columns), order, expected_calls);
    auto found = plans_.find(key);
    if (found == plans_.end()) {
      const Options options{.expected_calls = expected_calls, .threads = threads_, .reproducible = true};
      found = plans_.emplace(key, Plan{{matrix(transposed), columns, order, options}, edition_}).first;
    } else if (found->second.edition != edition_) {
      found->second.product.update_values(matrix(transposed));
      found->second.edition = edition_;
    }
    return found->second.product;
  }

  [[nodiscard]] SharedMatrix<T> matrix(bool transposed) {
    by_rows_.resize(places_.size());
    const int parts = threads_for(std::ssize(places_), 1 << 14, threads_);
    parallel_for(parts, [&](int part) {
      const Range own = share(std::ssize(places_), part, parts);
      for (std::int64_t entry = own.begin; entry < own.end; ++entry) by_rows_[entry] = values_[places_[entry]];
    });
    const SharedMatrix<T> a = pattern_.with_values(places_.empty() ? values_ : by_rows_);
    return transposed ? a.transposed(threads_) : a;
  }

  SharedMatrix<T> pattern_;
  Array<std::int64_t> places_;
  std::int64_t entries_;
  int threads_;
  Array<T> values_;  // Those of the last call.
  Array<T> by_rows_;
  std::int64_t edition_ = 0;
  std::map<std::tuple<bool, int, Order, std::int64_t>, Plan> plans_;
};

template <RealScalar T>
void construct(Shared<Products<T>>* place, std::int64_t rows, std::int64_t cols, nb::handle row_ptr, nb::handle col_idx,
               nb::handle places, int threads) {
  const OpenmpHost pytorch;
  const auto with = [&]<Index I>(I /*index*/) {
    const Vector<const I> offsets(row_ptr);
    const Vector<const I> columns(col_idx);
    const Vector<const I> sources(places);
    const PatternView<I> a{rows, cols, offsets.span(), columns.span()};
    new (place) Shared<Products<T>>(without_gil([&] { return Products<T>(a, sources.span(), threads); }));
  };
  Vector<const std::int32_t>(row_ptr) ? with(std::int32_t{}) : with(std::int64_t{});
}

template <RealScalar T>
void multiply_batch(Shared<Products<T>>& shared, nb::handle values, const Batch<const T>& x, const Batch<T>& y,
                    bool transposed, std::int64_t expected_calls) {
  const OpenmpHost pytorch;
  const Vector<const T> given(values);
  use_huge_pages(y.data(), y.nbytes());
  shared.change([&](Products<T>& products) { products.multiply(given.span(), x, y, transposed, expected_calls); });
}

// The entries have been checked, and the blocks have their rows.
template <RealScalar T>
void sample(nb::handle rows, nb::handle cols, const Batch<const T>& left, const Batch<const T>& right, nb::handle out,
            int threads) {
  const OpenmpHost pytorch;
  const Vector<const Column> entry_rows(rows);
  const Vector<const Column> entry_cols(cols);
  const Vector<T> values(out);
  const sampled::Entries entries{entry_rows.span(), entry_cols.span()};
  check_length("values", values.span().size(), std::ssize(entries.rows), "one for each stored entry");
  without_gil([&] {
    for (std::size_t k = 0; k < left.shape(0); ++k) {
      sampled::multiply(entries, block_of(left, k), block_of(right, k), values.span().data(), k > 0, threads);
    }
  });
}

template <RealScalar T>
void bind(nb::module_& module, const char* name) {
  nb::class_<Shared<Products<T>>>(module, name)
      .def("__init__", construct<T>)
      .def("multiply", multiply_batch<T>)
      .def_static("sample", sample<T>);
}

}  // namespace

void bind_tensors(nb::module_& module) {
  bind<float>(module, "TensorProductsFloat32");
  bind<double>(module, "TensorProductsFloat64");
}

}  // namespace sparsewise::python
