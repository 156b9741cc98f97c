// The operations as the command line sees them, so that `tune` and `measure` name none.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <sparsewise/csr.hpp>
#include <sparsewise/error.hpp>
#include <sparsewise/options.hpp>
#include <sparsewise/planned.hpp>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/value_types.hpp"
#include "plan/problem.hpp"

namespace sparsewise {

template <class... Types>
std::variant<CsrView<Types, std::int32_t>..., CsrView<Types, std::int64_t>...> any_view_of(TypeList<Types...>);
using AnyView = decltype(any_view_of(ValueTypes{}));

struct Operation {
  std::string_view name;
  std::vector<planner::KernelInfo> (*kernels)();
  /// The problem on the matrices that a user named, which outlive it.
  std::unique_ptr<planner::Problem> (*problem)(std::span<const AnyView> matrices, const Options& options);
  std::size_t most_matrices = 1;
};

/// For an operation that is timed only with real values.
[[noreturn]] inline void refuse_complex_problem() {
  throw Error(ErrorCode::unsupported, "this operation is not timed with complex values on this device");
}

/// `make(a, b, options)` gives the problem. It takes a `ViewOf<T>`, and a pointer to a second one, or null.
/// `Types` is `RealTypes` or `ValueTypes`.
template <auto Kernels, class Types = RealTypes, class Make>
Operation operation_of(std::string_view name, Make /*make*/, std::size_t most_matrices = 1) {
  const auto problem = [](std::span<const AnyView> matrices, const Options& options) {
    const auto make = [&]<class T, class I>(const CsrView<T, I>& a) -> std::unique_ptr<planner::Problem> {
      if constexpr (ComplexScalar<T> && std::same_as<Types, RealTypes>) {
        refuse_complex_problem();
      } else {
        if (matrices.size() == 1) return Make()(ViewOf<T>(a), static_cast<const ViewOf<T>*>(nullptr), options);
        const auto* narrow = std::get_if<CsrView<T, std::int32_t>>(&matrices[1]);
        const ViewOf<T> b = narrow != nullptr ? ViewOf<T>(*narrow) : std::get<CsrView<T, std::int64_t>>(matrices[1]);
        return Make()(ViewOf<T>(a), &b, options);
      }
    };
    return std::visit(make, matrices.front());
  };
  return {name, [] { return planner::infos_of(Kernels()); }, problem, most_matrices};
}

std::vector<std::string> operation_names();

/// Refuses an unknown name, listing the known ones.
const Operation& find_operation(std::string_view name, Device device = Device::cpu);

}  // namespace sparsewise
