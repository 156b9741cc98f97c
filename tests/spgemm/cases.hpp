// Pairs of factors, and their product by a map for each row.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "base/arithmetic.hpp"
#include "support/matrices.hpp"

namespace sparsewise::test {

struct Pair {
  std::string name;
  Shape a;
  Shape b;
};

/// Between them, they take every path of every kernel.
std::vector<Pair> awkward_pairs();

/// Rows of up to `longest` columns, unsorted and perhaps repeated, within `reach` of the diagonal.
Shape random_shape(int rows, std::int64_t cols, int longest, std::uint64_t seed, std::int64_t reach = 1 << 30);

template <class Value>
using RowsOf = std::vector<std::map<std::int64_t, Value>>;
using Rows = RowsOf<double>;

template <class T, class I>
RowsOf<DoubleOf<T>> rows_of(const CsrView<T, I>& a) {
  RowsOf<DoubleOf<T>> rows(a.rows);
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (I k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) rows[row][a.col_idx[k]] += a.values[k];
  }
  return rows;
}

template <class Value>
RowsOf<Value> plain_product(const RowsOf<Value>& a, const RowsOf<Value>& b) {
  RowsOf<Value> c(a.size());
  for (std::size_t row = 0; row < a.size(); ++row) {
    for (const auto& [k, left] : a[row]) {
      for (const auto& [col, right] : b[k]) c[row][col] += left * right;
    }
  }
  return c;
}

template <class T, class I>
Csr<T, I> csr_of(const RowsOf<DoubleOf<T>>& rows, std::int64_t cols) {
  Csr<T, I> c{.rows = std::ssize(rows), .cols = cols};
  for (const auto& row : rows) {
    for (const auto& [col, value] : row) {
      c.col_idx.push_back(static_cast<I>(col));
      c.values.push_back(static_cast<T>(value));
    }
    c.row_ptr.push_back(static_cast<I>(c.values.size()));
  }
  return c;
}

template <class T, class I>
Csr<T, I> plain_product(const Csr<T, I>& a, const Csr<T, I>& b) {
  return csr_of<T, I>(plain_product(rows_of(a.view()), rows_of(b.view())), b.cols);
}

template <class T, class I>
testing::AssertionResult same(const CsrView<T, I>& actual, const Csr<T, I>& expected) {
  const auto equal = [](std::span<const I> left, const Array<I>& right) {
    return left.size() == right.size() && std::equal(right.data(), right.data() + right.size(), left.data());
  };
  if (actual.rows != expected.rows || actual.cols != expected.cols || !equal(actual.row_ptr, expected.row_ptr) ||
      !equal(actual.col_idx, expected.col_idx) || actual.values.size() != expected.values.size()) {
    return testing::AssertionFailure() << "the patterns differ";
  }
  const T* got = actual.values.data();
  const T* wanted = expected.values.data();
  for (std::size_t k = 0, size = expected.values.size(); k < size; ++k) {
    // Compilers differ in which complex products with Inf are NaN.
    const bool both_poisoned =
        ComplexScalar<T> ? !is_finite(got[k]) && !is_finite(wanted[k]) : is_nan(got[k]) && is_nan(wanted[k]);
    if (got[k] == wanted[k] || both_poisoned) continue;
    return testing::AssertionFailure() << "entry " << k << " is " << got[k] << ", not " << wanted[k];
  }
  return testing::AssertionSuccess();
}

}  // namespace sparsewise::test
