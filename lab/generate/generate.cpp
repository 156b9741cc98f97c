#include "generate/generate.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>
#include <sparsewise/error.hpp>

#include "base/memory.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "generate/generators.hpp"

namespace sparsewise {
namespace generators {
namespace {

constexpr std::int64_t largest_size = std::numeric_limits<std::int32_t>::max();

struct Kind {
  std::string_view name;
  std::string_view defaults;
  Generated (*make)(const Recipe&) = nullptr;
  GeneratedComplex (*make_complex)(const Recipe&) = nullptr;
};

constexpr std::array kinds{
    Kind{"stencil2d", "rows=100000,points=5,coefficients=constant,symmetric=yes,seed=0", stencil2d},
    Kind{"stencil3d", "rows=100000,points=7,coefficients=constant,symmetric=yes,seed=0", stencil3d},
    Kind{"fem", "rows=100000,unknowns=3,coefficients=varying,symmetric=yes,seed=0", fem},
    Kind{"mesh", "rows=100000,dimensions=3,unknowns=1,scatter=0.02,symmetric=yes,seed=0", mesh},
    Kind{"powerlaw", "rows=100000,degree=10,exponent=2.3,symmetric=yes,seed=0", powerlaw},
    Kind{"banded", "rows=100000,bandwidth=10,fill=1,symmetric=yes,seed=0", banded},
    Kind{"random", "rows=100000,cols=rows,degree=10,spread=0.5,seed=0", random},
    Kind{"spinchain", "spins=16,sector=half,twist=0.3,anisotropy=1,disorder=0,shift=0,seed=0", nullptr, spinchain},
    Kind{"tightbinding", "rows=100000,flux=1,period=8,onsite=4,disorder=0,seed=0", nullptr, tightbinding},
};

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorCode::invalid_argument, cause); }

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

// Removes and returns the text before the first separator.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return trimmed(head);
}

std::map<std::string, std::string> parse_settings(std::string_view text) {
  std::map<std::string, std::string> settings;
  while (!trimmed(text).empty()) {
    std::string_view value = take_until(text, ',');
    if (value.find('=') == std::string_view::npos) refuse(concat("expected key=value, not \"", value, "\""));
    const std::string_view key = take_until(value, '=');
    if (!settings.emplace(key, trimmed(value)).second) refuse(concat("the key ", key, " is given twice"));
  }
  return settings;
}

const Kind& take_kind(std::string_view& recipe) {
  const std::string_view name = take_until(recipe, ':');
  std::vector<std::string> known;
  for (const Kind& kind : kinds) {
    if (kind.name == name) return kind;
    known.emplace_back(kind.name);
  }
  refuse(concat("unknown kind of matrix \"", name, "\"; the kinds are ", join(known, ", ")));
}

}  // namespace

Recipe::Recipe(std::string_view defaults, std::string_view settings) : values_(parse_settings(defaults)) {
  for (const auto& [key, value] : parse_settings(settings)) {
    if (!values_.contains(key)) refuse(concat("unknown key \"", key, "\"; the keys and defaults are ", defaults));
    values_[key] = value;
  }
}

double Recipe::number(const std::string& key, double least, double most) const {
  const std::string& text = values_.at(key);
  double value = std::numeric_limits<double>::quiet_NaN();
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr == end && value >= least && value <= most) return value;
  refuse(concat(key, " must be a number from ", least, " to ", most, ", not \"", text, "\""));
}

std::int64_t Recipe::whole(const std::string& key, std::int64_t least, std::int64_t most) const {
  const double value = number(key, static_cast<double>(least), static_cast<double>(most));
  if (value != std::floor(value)) refuse(concat(key, " must be a whole number, not ", value));
  return static_cast<std::int64_t>(value);
}

bool Recipe::is(const std::string& key, std::string_view first, std::string_view second) const {
  const std::string& text = values_.at(key);
  if (text != first && text != second) refuse(concat(key, " must be ", first, " or ", second, ", not \"", text, "\""));
  return text == first;
}

std::int64_t Recipe::size(const std::string& key) const {
  return whole(values_.at(key) == "rows" ? "rows" : key, 1, largest_size);
}

int Recipe::unknowns() const { return static_cast<int>(whole("unknowns", 1, max_unknowns)); }

std::uint64_t Recipe::seed() const { return whole("seed", 0, std::numeric_limits<std::uint32_t>::max()); }

void require_room(std::int64_t rows, double nonzeros_a_row) {
  if (rows > largest_size) throw Error(ErrorCode::too_large, concat(rows, " rows exceed the limit of ", largest_size));
  // Beside 16 bytes a nonzero, a row has its offset and a generator's own tables.
  require_memory(static_cast<double>(rows) * (16 * nonzeros_a_row + 24), concat(rows, " rows of this kind"));
}

Generated build(const BlockRows& matrix) {
  constexpr std::int64_t nodes_a_thread = 1024;
  const std::int64_t width = matrix.unknowns;
  const int parts = threads_for(matrix.nodes, nodes_a_thread);
  const auto for_each_node = [&](const auto& visit) {
    parallel_for(parts, [&](int part) {
      std::vector<std::int64_t> neighbours;
      const Range own = share(matrix.nodes, part, parts);
      for (std::int64_t node = own.begin; node < own.end; ++node) {
        neighbours.clear();
        matrix.pattern(node, neighbours);
        if (!std::ranges::is_sorted(neighbours)) std::ranges::sort(neighbours);
        neighbours.erase(std::unique(neighbours.begin(), neighbours.end()), neighbours.end());
        visit(node, neighbours);
      }
    });
  };

  Generated a{matrix.nodes * width, matrix.column_nodes * width};
  a.row_ptr.resize(a.rows + 1);
  for_each_node([&](std::int64_t node, const std::vector<std::int64_t>& neighbours) {
    std::fill_n(&a.row_ptr[node * width + 1], width, std::ssize(neighbours) * width);
  });
  std::partial_sum(a.row_ptr.begin(), a.row_ptr.end(), a.row_ptr.begin());
  a.col_idx.resize(a.row_ptr.back());
  a.values.resize(a.row_ptr.back());
  for_each_node([&](std::int64_t node, const std::vector<std::int64_t>& neighbours) {
    std::int64_t at = a.row_ptr[node * width];
    const std::span rows(a.values.data() + at, neighbours.size() * width * width);
    for (std::int64_t row = 0; row < width; ++row) {
      for (const std::int64_t neighbour : neighbours) {
        for (std::int64_t col = 0; col < width; ++col) a.col_idx[at++] = neighbour * width + col;
      }
    }
    std::ranges::fill(rows, 0);
    matrix.values(node, neighbours, rows);
  });
  return a;
}

}  // namespace generators

Csr<double, std::int64_t> generate(std::string_view recipe) {
  const generators::Kind& kind = generators::take_kind(recipe);
  if (kind.make == nullptr) generators::refuse(concat(kind.name, " has complex values, but real ones are needed"));
  return kind.make(generators::Recipe(kind.defaults, recipe));
}

bool generates_complex(std::string_view recipe) { return generators::take_kind(recipe).make_complex != nullptr; }

Csr<std::complex<double>, std::int64_t> generate_complex(std::string_view recipe) {
  const generators::Kind& kind = generators::take_kind(recipe);
  if (kind.make_complex == nullptr) generators::refuse(concat(kind.name, " has real values"));
  return kind.make_complex(generators::Recipe(kind.defaults, recipe));
}

bool generates_symmetric(std::string_view recipe) {
  const generators::Kind& kind = generators::take_kind(recipe);
  return kind.make != nullptr && kind.make != generators::random &&
         generators::Recipe(kind.defaults, recipe).symmetric();
}

std::vector<std::string> default_recipes() {
  std::vector<std::string> recipes;
  recipes.reserve(generators::kinds.size());
  for (const generators::Kind& kind : generators::kinds) recipes.push_back(concat(kind.name, ":", kind.defaults));
  return recipes;
}

}  // namespace sparsewise
