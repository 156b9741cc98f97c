#pragma once

#include <cstdint>
#include <span>
#include <sparsewise/array.hpp>
#include <sparsewise/scalar.hpp>
#include <string>
#include <vector>

#include "io/source.hpp"

namespace sparsewise::io {

/// One of NumPy's arrays, from the member of an archive at which a source stands. Nothing is ever unpickled.
class NpyArray {
 public:
  NpyArray(Source& source, std::string name);

  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  /// In row-major order, however they were saved. T is `std::complex<double>` if it `is_complex()`, else `double`.
  template <Scalar T>
  [[nodiscard]] Array<T> numbers() const;
  [[nodiscard]] Array<std::int64_t> integers() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool holds_integers() const { return type_[1] == 'i' || type_[1] == 'u'; }
  [[nodiscard]] bool is_complex() const { return type_[1] == 'c'; }
  /// Whether it has an integer beyond 2^53.
  [[nodiscard]] bool is_beyond_doubles() const;

 private:
  void parse_header(std::string_view header);
  void read_bytes(Source& source, std::size_t count);
  template <class To>
  [[nodiscard]] Array<To> converted() const;
  template <class To, class From>
  [[nodiscard]] Array<To> converted_from() const;
  [[nodiscard]] std::int64_t saved_place(std::int64_t place) const;
  [[noreturn]] void refuse(std::string_view cause) const;

  std::string name_;
  std::string type_;  // As in "<f8".
  std::int64_t item_bytes_ = 0;
  bool fortran_order_ = false;
  std::vector<std::int64_t> shape_;
  Array<char> bytes_;
};

/// NumPy's name for the type, without its byte order.
template <class T>
std::string npy_type() {
  return (ComplexScalar<T> ? "c" : (RealScalar<T> ? "f" : "i")) + std::to_string(sizeof(T));
}

/// What precedes the numbers of an array with up to two dimensions, in this machine's byte order.
std::string npy_header(std::string_view type, const std::vector<std::int64_t>& shape, bool by_columns = false);

template <class T>
std::string_view bytes_of(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

}  // namespace sparsewise::io
