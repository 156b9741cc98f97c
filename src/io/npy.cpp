#include "io/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>

#include "base/memory.hpp"
#include "base/text.hpp"
#include "io/words.hpp"

namespace sparsewise::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t most_header_bytes = 1 << 16;
constexpr std::size_t most_dimensions = 3;
constexpr std::size_t step_bytes = 1 << 20;

// The header is a Python dictionary, such as {'descr': '<f8', 'fortran_order': False, 'shape': (3,), }.
std::string_view value_after(std::string_view header, std::string_view key, std::string_view ends) {
  const std::size_t at = header.find(key);
  if (at == std::string_view::npos) return {};
  header.remove_prefix(at + key.size());
  header.remove_prefix(std::min(header.find_first_not_of("'\": ("), header.size()));
  return header.substr(0, header.find_first_of(ends));
}

}  // namespace

NpyArray::NpyArray(Source& source, std::string name) : name_(std::move(name)) {
  read_bytes(source, magic.size() + 2);
  if (std::string_view(bytes_.data(), magic.size()) != magic) refuse("is not in NumPy's format");
  read_bytes(source, bytes_[magic.size()] == 1 ? 2 : 4);
  std::size_t length = 0;
  for (std::size_t k = bytes_.size(); k-- > 0;) length = length << 8 | static_cast<unsigned char>(bytes_[k]);
  if (length > most_header_bytes) refuse("has a damaged header");
  read_bytes(source, length);
  parse_header({bytes_.data(), bytes_.size()});
  auto bytes = static_cast<double>(item_bytes_);
  for (const std::int64_t extent : shape_) bytes *= static_cast<double>(extent);
  require_memory(bytes, concat("the declared contents of \"", name_, "\""));
  read_bytes(source, static_cast<std::size_t>(bytes));
}

// Memory is taken as bytes arrive, never on the header's word.
void NpyArray::read_bytes(Source& source, std::size_t count) {
  bytes_.clear();
  while (bytes_.size() < count) {
    const std::size_t step = std::min(step_bytes, count - bytes_.size());
    bytes_.resize(bytes_.size() + step);
    if (source.read(std::span(bytes_).last(step)) < step) refuse("is cut short");
  }
}

void NpyArray::parse_header(std::string_view header) {
  type_ = value_after(header, "descr", "'\"");
  if (type_.size() > 2) std::from_chars(type_.data() + 2, type_.data() + type_.size(), item_bytes_);
  if (item_bytes_ <= 0 || item_bytes_ > 16) refuse(concat("has the type ", shown(type_), ", which is not supported"));
  if (type_[1] == 'U') item_bytes_ *= 4;
  fortran_order_ = value_after(header, "fortran_order", ",}").starts_with("True");
  std::string_view extents = value_after(header, "shape", ")");
  while (!extents.empty()) {
    const auto [end, fault] = std::from_chars(extents.data(), extents.data() + extents.size(), shape_.emplace_back());
    if (fault != std::errc() || shape_.back() < 0 || shape_.size() > most_dimensions) refuse("has a damaged header");
    extents.remove_prefix(end - extents.data());
    // Python 2 wrote long integers as 3L.
    extents.remove_prefix(std::min(extents.find_first_not_of("L, "), extents.size()));
  }
}

std::int64_t NpyArray::saved_place(std::int64_t place) const {
  if (!fortran_order_) return place;
  std::int64_t saved = 0;
  for (std::size_t k = shape_.size(); k-- > 0; place /= shape_[k]) saved = saved * shape_[k] + place % shape_[k];
  return saved;
}

template <class To, class From>
Array<To> NpyArray::converted_from() const {
  const bool swapped = type_[0] == (std::endian::native == std::endian::little ? '>' : '<');
  Array<To> items(bytes_.size() / sizeof(From));
  for (std::int64_t place = 0; place < std::ssize(items); ++place) {
    std::array<char, sizeof(From)> item{};
    std::memcpy(item.data(), &bytes_[saved_place(place) * sizeof(From)], sizeof(From));
    if (swapped) std::ranges::reverse(item);
    if (swapped && ComplexScalar<From>) std::ranges::rotate(item, item.begin() + sizeof(From) / 2);
    items[place] = static_cast<To>(+std::bit_cast<From>(item));
  }
  return items;
}

template <class To>
Array<To> NpyArray::converted() const {
  const std::string_view kind = std::string_view(type_).substr(1);
  if constexpr (ComplexScalar<To>) {
    if (kind == "c16") return converted_from<To, std::complex<double>>();
    if (kind == "c8") return converted_from<To, std::complex<float>>();
  } else {
    if (kind == "i4") return converted_from<To, std::int32_t>();
    if (kind == "i8") return converted_from<To, std::int64_t>();
    if (kind == "u4") return converted_from<To, std::uint32_t>();
    if (kind == "u8") return converted_from<To, std::uint64_t>();
  }
  if constexpr (std::same_as<To, double>) {
    if (kind == "f8") return converted_from<To, double>();
    if (kind == "f4") return converted_from<To, float>();
    if (kind == "i1") return converted_from<To, std::int8_t>();
    if (kind == "i2") return converted_from<To, std::int16_t>();
    if (kind == "u1" || kind == "b1") return converted_from<To, std::uint8_t>();
    if (kind == "u2") return converted_from<To, std::uint16_t>();
  }
  refuse(concat("has the type ", shown(type_), ", which is not supported"));
}

template <Scalar T>
Array<T> NpyArray::numbers() const {
  return converted<T>();
}

template Array<double> NpyArray::numbers() const;
template Array<Complex> NpyArray::numbers() const;

Array<std::int64_t> NpyArray::integers() const { return converted<std::int64_t>(); }

bool NpyArray::is_beyond_doubles() const {
  if (!holds_integers() || item_bytes_ != 8) return false;
  constexpr auto most = static_cast<std::int64_t>(most_exact_integer);
  const std::int64_t least = type_[1] == 'u' ? 0 : -most;  // The largest unsigned ones wrap around.
  return std::ranges::any_of(integers(), [&](std::int64_t item) { return item < least || item > most; });
}

// Only short ASCII words are expected, which UTF-32 pads with zeros.
std::string NpyArray::text() const {
  std::string text(bytes_.begin(), bytes_.end());
  std::erase(text, '\0');
  return text;
}

void NpyArray::refuse(std::string_view cause) const {
  throw Error(ErrorCode::invalid_file, concat("the array \"", name_, "\" ", cause));
}

std::string npy_header(std::string_view type, const std::vector<std::int64_t>& shape, bool by_columns) {
  // The format starts its numbers at a multiple of 64 bytes, and two extents always fit in 128.
  constexpr std::size_t header_bytes = 128 - magic.size() - 4;
  std::string extents;
  for (const std::int64_t extent : shape) extents += concat(extent, ",");
  std::string header = concat("{'descr': '", std::endian::native == std::endian::little ? "<" : ">", type,
                              "', 'fortran_order': ", by_columns ? "True" : "False", ", 'shape': (", extents, "), }");
  header.resize(header_bytes - 1, ' ');
  return concat(magic, std::string{'\1', '\0', char{header_bytes}, '\0'}, header, "\n");
}

}  // namespace sparsewise::io
