// Up to four rows at a time, in the format of ../groups.hpp. Rows with common columns, as in finite elements, load
// each row of X once for all; other rows go with those of their own length, so that short rows cost no mispredicted
// branches. It moves 9 to 12 bytes a nonzero in double precision, and wins wherever calls repay the packing.
#include "ops/spmm/groups.hpp"

#include "ops/spmm/windows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spmm/kernels/groups.cpp"
#include <hwy/foreach_target.h>

#include "ops/spmm/strips-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spmm::HWY_NAMESPACE {
namespace {

using groups::Task;

// The sums of the tallest task take half of the registers.
#if HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64
constexpr int most_vectors = 4;
#else
constexpr int most_vectors = 2;
#endif

template <class T>
constexpr int widest = lanes_for_sums<T>(most_vectors);

template <class T, class Sums>
class Runner {
 public:
  HWY_INLINE Runner(const Column* indices, const T* values, const Strip<RealOf<T>>& strip)
      : indices_(indices), values_(values), strip_(strip) {}

  template <int Height>
  HWY_INLINE void run(const Task& task) {
    Sums sums[Height];
#pragma GCC unroll 4
    for (Sums& sum : sums) sum.clear();
    for (Column step = task.shared; step > 0; --step) {
      fetch_ahead(1);
      const typename Sums::Row x = next_row();
#pragma GCC unroll 4
      for (Sums& sum : sums) sum.add_product(*values_++, x);
    }
    for (Column step = task.abreast; step > 0; --step) {
      fetch_ahead(Height);
#pragma GCC unroll 4
      for (Sums& sum : sums) sum.add_product(*values_++, next_row());
    }
#pragma GCC unroll 4
    for (int lane = 0; lane < Height; ++lane) {
      for (Column step = task.extra[lane]; step > 0; --step) {
        fetch_ahead(1);
        sums[lane].add_product(*values_++, next_row());
      }
      sums[lane].write(strip_, task.rows[lane]);
    }
  }

 private:
  HWY_INLINE void fetch_ahead(int rows) const {
    if (!Sums::fetches(strip_)) return;
    for (int k = 0; k < rows; ++k) Sums::fetch(strip_, indices_[groups::most_ahead / Sums::lines + k]);
  }

  HWY_INLINE typename Sums::Row next_row() { return Sums::load(strip_, *indices_++); }

  const Column* indices_;
  const T* values_;
  const Strip<RealOf<T>> strip_;
};

template <class Sums, class T>
HWY_NOINLINE void run_tasks(std::span<const Task> tasks, const Column* indices, const T* values,
                            const Strip<RealOf<T>>& strip) {
  Runner<T, Sums> runner(indices, values, strip);
  for (const Task& task : tasks) {
    if (task.height == 4) {
      runner.template run<4>(task);
    } else if (task.height == 3) {
      runner.template run<3>(task);
    } else if (task.height == 2) {
      runner.template run<2>(task);
    } else {
      runner.template run<1>(task);
    }
  }
}

template <class T>
class Groups final : public WindowPlan<T> {
 public:
  Groups(const Input<T>& input, const Resources& resources)
      : WindowPlan<T>(input, resources, widest<T>), packed_(resources.threads) {
    resources.require(bytes() + input.a.nnz() * sizeof(T));
    parallel_for(resources.threads,
                 [&](int part) { packed_[part].streams = groups::arrange(input.a, this->parts()[part]); });
    resources.require(bytes() + input.a.nnz() * sizeof(T));
    update_values(input.a);
  }

  void update_values(const Matrix<T>& a) override {
    parallel_for(packed_, [&](Packed& part) { groups::pack_values(a, part.streams, part.values); });
  }

  [[nodiscard]] std::size_t bytes() const override { return this->shared_bytes() + bytes_of_parts(packed_); }

 private:
  struct Packed {
    groups::Streams streams;
    Array<T> values;

    [[nodiscard]] std::size_t bytes() const { return streams.bytes() + bytes_of(values); }
  };

  void multiply(int part, Range window, const Strip<RealOf<T>>& strip) const override {
    const groups::Streams& streams = packed_[part].streams;
    const groups::WindowStart* start = &streams.windows[(window.begin - streams.rows.begin) / window_rows];
    const std::span tasks(streams.tasks.data() + start[0].task, streams.tasks.data() + start[1].task);
    const Column* indices = streams.indices.data() + start->index;
    const T* values = packed_[part].values.data() + start->value;
    with_sums<T, widest<T>>(strip.width,
                            [&]<class Sums>() HWY_ATTR { run_tasks<Sums>(tasks, indices, values, strip); });
  }

  std::vector<Packed> packed_;
};

Kernel::Builders builders() { return Kernel::of<ValueTypes, Groups>(); }

}  // namespace
}  // namespace sparsewise::spmm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spmm {

HWY_EXPORT(builders);
Kernel groups_kernel() {
  return {{"groups"}, [] { return HWY_DYNAMIC_DISPATCH(builders)(); }};
}

}  // namespace sparsewise::spmm
#endif
