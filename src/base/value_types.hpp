// The one list of the types that a matrix's values may have, for the preprocessor and for templates.
#pragma once

#include <complex>
#include <cstdint>

/// Code that compares or orders values takes the real types. Code that only moves, adds or multiplies them takes all.
#define SW_REAL_TYPES(apply, argument) apply(argument, float) apply(argument, double)
#define SW_COMPLEX_TYPES(apply, argument) apply(argument, std::complex<float>) apply(argument, std::complex<double>)
#define SW_VALUE_TYPES(apply, argument) SW_REAL_TYPES(apply, argument) SW_COMPLEX_TYPES(apply, argument)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and the names of templates.

/// Instantiates `name<T>` for each of `types`. A function must be the only template of its name that takes `<T>`.
#define SW_INSTANTIATE_CLASS(types, name) types(SW_ONE_CLASS, name) static_assert(true)
#define SW_INSTANTIATE_FUNCTION(types, name) types(SW_ONE_FUNCTION, name) static_assert(true)

/// The same for `name<T, I>`, with both index types.
#define SW_INSTANTIATE_CSR_CLASS(types, name) types(SW_CSR_CLASSES, name) static_assert(true)
#define SW_INSTANTIATE_CSR_FUNCTION(types, name) types(SW_CSR_FUNCTIONS, name) static_assert(true)

/// For member templates and overloads: `declare(T)` is a macro that spells out the instantiations.
#define SW_INSTANTIATE(types, declare) types(SW_DECLARE, declare) static_assert(true)

#define SW_ONE_CLASS(name, ...) template class name<__VA_ARGS__>;
#define SW_ONE_FUNCTION(name, ...) template decltype(name<__VA_ARGS__>) name<__VA_ARGS__>;
#define SW_CSR_CLASSES(name, T) SW_ONE_CLASS(name, T, std::int32_t) SW_ONE_CLASS(name, T, std::int64_t)
#define SW_CSR_FUNCTIONS(name, T) SW_ONE_FUNCTION(name, T, std::int32_t) SW_ONE_FUNCTION(name, T, std::int64_t)
#define SW_DECLARE(declare, T) declare(T)
#define SW_APPEND(member, T) ::member<T>

// NOLINTEND(bugprone-macro-parentheses)

namespace sparsewise {

template <class... Types>
struct TypeList {
  template <class T>
  using With = TypeList<Types..., T>;
};

using RealTypes = TypeList<> SW_REAL_TYPES(SW_APPEND, With);
using ComplexTypes = TypeList<> SW_COMPLEX_TYPES(SW_APPEND, With);
using ValueTypes = TypeList<> SW_VALUE_TYPES(SW_APPEND, With);

}  // namespace sparsewise
