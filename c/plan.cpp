#include <algorithm>
#include <sstream>

#include "base/text.hpp"
#include "handles.hpp"

using namespace sparsewise;
using namespace sparsewise::c;

// NOLINTNEXTLINE(readability-identifier-naming): the C header names it.
struct sparsewise_plan {
  AnyOf<Spmv, Spmm, Trsv> planned;
  std::int64_t entries;
  int base;
  Order order;
  std::string report{};
};

namespace {

const Report& report_of(const sparsewise_plan& plan) {
  return std::visit([](const auto& planned) -> const Report& { return planned.report(); }, plan.planned);
}

void describe(sparsewise_plan& plan) {
  std::ostringstream text;
  text << report_of(plan);
  plan.report = text.str();
}

constexpr int transpose_flags = SPARSEWISE_TRANSPOSE | SPARSEWISE_CONJUGATE_TRANSPOSE;

Transpose transpose_in(int flags) {
  if ((flags & SPARSEWISE_CONJUGATE_TRANSPOSE) != 0) return Transpose::conjugate;
  return (flags & SPARSEWISE_TRANSPOSE) != 0 ? Transpose::yes : Transpose::no;
}

Order order_in(int flags) { return (flags & SPARSEWISE_COLUMN_MAJOR) != 0 ? Order::column_major : Order::row_major; }

template <template <Scalar> class Kind, class... Arguments>
sparsewise_status plan_with(sparsewise_plan** plan, const sparsewise_matrix* a, int flags, int known_flags,
                            const sparsewise_options* options, Arguments... arguments) {
  const auto make = [&]<class T, class I>(const Csr<T, I>& csr) -> sparsewise_plan {
    return {Kind<T>(csr.view(), arguments..., or_defaults(options).planning), std::ssize(csr.values), a->base,
            order_in(flags)};
  };
  return create(plan, base_of(a), [&] {
    check_flags(flags, known_flags | transpose_flags);
    if ((flags & transpose_flags) == transpose_flags) {
      throw Error(ErrorCode::invalid_argument, "give SPARSEWISE_TRANSPOSE or SPARSEWISE_CONJUGATE_TRANSPOSE, not both");
    }
    sparsewise_plan made = std::visit(make, required(a, "a").csr);
    describe(made);
    return made;
  });
}

// The type of a call's vectors, for a matrix whose values are T.
template <Scalar T>
using OwnType = T;
template <Scalar T>
using ComplexType = std::complex<RealOf<T>>;

template <Scalar T>
T value_of(const detail::Planned<T>& /*planned*/) {
  return {};
}

// Calls `work(planned, Vector<T>())`, if the plan is of this kind.
template <template <Scalar> class Kind, template <Scalar> class Vector, class Work>
sparsewise_status use(const sparsewise_plan* plan, std::string_view maker, const Work& work) {
  const auto call = [&]<class Made>(const Made& planned) {
    using T = decltype(value_of(planned));
    if constexpr (std::same_as<Made, Kind<T>>) {
      work(planned, Vector<T>());
    } else {
      throw Error(ErrorCode::invalid_argument, concat("this function needs a plan from ", maker));
    }
  };
  return guarded(0, [&] { std::visit(call, required(plan, "plan").planned); });
}

// alpha or beta: a real number, or the address of a complex one.
template <Scalar V>
V number_of(double number, std::string_view /*name*/) {
  return static_cast<RealOf<V>>(number);
}

template <Scalar V>
V number_of(const void* number, std::string_view name) {
  return required(static_cast<const V*>(number), name);
}

// C gives no lengths, so the array is taken to be as long as the shape needs.
template <class T, class Void>
BlockView<T> block_of(Void* values, std::int64_t rows, std::int64_t cols, Order order, std::int64_t stride,
                      std::string_view name) {
  const std::int64_t lines = order == Order::row_major ? rows : cols;
  const std::int64_t length = order == Order::row_major ? cols : rows;
  std::int64_t extent = 0;
  if (lines > 0 && length > 0 &&
      (__builtin_mul_overflow(lines - 1, std::max(stride, length), &extent) ||
       __builtin_add_overflow(extent, length, &extent))) {
    throw Error(ErrorCode::too_large, concat(name, " cannot have ", cols, " columns and a stride of ", stride));
  }
  return {rows, cols, span_of<T>(values, extent, name), order, stride};
}

template <template <Scalar> class Vector, class Number>
sparsewise_status apply_to_vector(const sparsewise_plan* plan, Number alpha, const void* x, Number beta, void* y) {
  return use<Spmv, Vector>(plan, "sparsewise_plan_spmv", [&]<class V>(const auto& a, V /*type*/) {
    a.apply(span_of<const V>(x, a.cols(), "x"), span_of<V>(y, a.rows(), "y"), number_of<V>(alpha, "alpha"),
            number_of<V>(beta, "beta"));
  });
}

template <template <Scalar> class Vector, class Number>
sparsewise_status apply_to_block(const sparsewise_plan* plan, int64_t columns, Number alpha, const void* x,
                                 int64_t x_stride, Number beta, void* y, int64_t y_stride) {
  return use<Spmm, Vector>(plan, "sparsewise_plan_spmm", [&]<class V>(const auto& a, V /*type*/) {
    a.apply(block_of<const V>(x, a.cols(), columns, plan->order, x_stride, "x"),
            block_of<V>(y, a.rows(), columns, plan->order, y_stride, "y"), number_of<V>(alpha, "alpha"),
            number_of<V>(beta, "beta"));
  });
}

template <template <Scalar> class Vector>
sparsewise_status solve_for_vector(const sparsewise_plan* plan, const void* b, void* x) {
  return use<Trsv, Vector>(plan, "sparsewise_plan_trsv", [&]<class V>(const auto& a, V /*type*/) {
    a.apply(span_of<const V>(b, a.rows(), "b"), span_of<V>(x, a.rows(), "x"));
  });
}

template <template <Scalar> class Vector>
sparsewise_status solve_for_block(const sparsewise_plan* plan, int64_t columns, const void* b, int64_t b_stride,
                                  void* x, int64_t x_stride) {
  return use<Trsv, Vector>(plan, "sparsewise_plan_trsv", [&]<class V>(const auto& a, V /*type*/) {
    a.apply_block(block_of<const V>(b, a.rows(), columns, plan->order, b_stride, "b"),
                  block_of<V>(x, a.rows(), columns, plan->order, x_stride, "x"));
  });
}

}  // namespace

sparsewise_status sparsewise_plan_spmv(sparsewise_plan** plan, const sparsewise_matrix* a, int flags,
                                       const sparsewise_options* options) {
  return plan_with<Spmv>(plan, a, flags, 0, options, transpose_in(flags));
}

sparsewise_status sparsewise_plan_spmm(sparsewise_plan** plan, const sparsewise_matrix* a, int64_t columns, int flags,
                                       const sparsewise_options* options) {
  return plan_with<Spmm>(plan, a, flags, SPARSEWISE_COLUMN_MAJOR, options, transpose_in(flags), columns,
                         order_in(flags));
}

sparsewise_status sparsewise_plan_trsv(sparsewise_plan** plan, const sparsewise_matrix* a, int flags,
                                       const sparsewise_options* options) {
  constexpr int known = SPARSEWISE_UPPER | SPARSEWISE_UNIT_DIAGONAL | SPARSEWISE_COLUMN_MAJOR;
  return plan_with<Trsv>(
      plan, a, flags, known, options, (flags & SPARSEWISE_UPPER) != 0 ? Triangle::upper : Triangle::lower,
      (flags & SPARSEWISE_UNIT_DIAGONAL) != 0 ? Diagonal::unit : Diagonal::stored, transpose_in(flags));
}

sparsewise_status sparsewise_apply(const sparsewise_plan* plan, double alpha, const void* x, double beta, void* y) {
  return apply_to_vector<OwnType>(plan, alpha, x, beta, y);
}

sparsewise_status sparsewise_apply_block(const sparsewise_plan* plan, int64_t columns, double alpha, const void* x,
                                         int64_t x_stride, double beta, void* y, int64_t y_stride) {
  return apply_to_block<OwnType>(plan, columns, alpha, x, x_stride, beta, y, y_stride);
}

sparsewise_status sparsewise_solve(const sparsewise_plan* plan, const void* b, void* x) {
  return solve_for_vector<OwnType>(plan, b, x);
}

sparsewise_status sparsewise_solve_block(const sparsewise_plan* plan, int64_t columns, const void* b, int64_t b_stride,
                                         void* x, int64_t x_stride) {
  return solve_for_block<OwnType>(plan, columns, b, b_stride, x, x_stride);
}

sparsewise_status sparsewise_apply_complex(const sparsewise_plan* plan, const void* alpha, const void* x,
                                           const void* beta, void* y) {
  return apply_to_vector<ComplexType>(plan, alpha, x, beta, y);
}

sparsewise_status sparsewise_apply_block_complex(const sparsewise_plan* plan, int64_t columns, const void* alpha,
                                                 const void* x, int64_t x_stride, const void* beta, void* y,
                                                 int64_t y_stride) {
  return apply_to_block<ComplexType>(plan, columns, alpha, x, x_stride, beta, y, y_stride);
}

sparsewise_status sparsewise_solve_complex(const sparsewise_plan* plan, const void* b, void* x) {
  return solve_for_vector<ComplexType>(plan, b, x);
}

sparsewise_status sparsewise_solve_block_complex(const sparsewise_plan* plan, int64_t columns, const void* b,
                                                 int64_t b_stride, void* x, int64_t x_stride) {
  return solve_for_block<ComplexType>(plan, columns, b, b_stride, x, x_stride);
}

sparsewise_status sparsewise_update_values(sparsewise_plan* plan, const void* values) {
  const auto update = [&]<template <Scalar> class Kind, class T>(Kind<T>& planned) {
    planned.update_values(span_of<const T>(values, plan->entries, "values"));
    describe(*plan);
  };
  return guarded(plan == nullptr ? 0 : plan->base, [&] { std::visit(update, required(plan, "plan").planned); });
}

sparsewise_status sparsewise_update_matrix(sparsewise_plan* plan, const sparsewise_matrix* a) {
  const auto update = [&]<template <Scalar> class Kind, class T>(Kind<T>& planned) {
    std::visit([&](const auto& view) { planned.update_values(view); }, view_in<T>(a, "plan"));
    describe(*plan);
  };
  return guarded(base_of(a), [&] { std::visit(update, required(plan, "plan").planned); });
}

const char* sparsewise_plan_kernel(const sparsewise_plan* plan) {
  return plan == nullptr ? "" : report_of(*plan).kernel.c_str();
}

const char* sparsewise_plan_report(const sparsewise_plan* plan) { return plan == nullptr ? "" : plan->report.c_str(); }

void sparsewise_plan_destroy(sparsewise_plan* plan) { delete plan; }
