// What the generators share. A new kind is one function here and one line in generate.cpp.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <sparsewise/csr.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.hpp"

namespace sparsewise::generators {

using Generated = Csr<double, std::int64_t>;
using GeneratedComplex = Csr<std::complex<double>, std::int64_t>;

constexpr int max_unknowns = 32;

/// The settings of a recipe, with defaults for the keys that it leaves out. Each getter refuses a bad value.
class Recipe {
 public:
  Recipe(std::string_view defaults, std::string_view settings);

  [[nodiscard]] double number(const std::string& key, double least, double most) const;
  [[nodiscard]] std::int64_t whole(const std::string& key, std::int64_t least, std::int64_t most) const;
  /// Whether the value is `first` rather than `second`.
  [[nodiscard]] bool is(const std::string& key, std::string_view first, std::string_view second) const;

  [[nodiscard]] std::int64_t size(const std::string& key) const;
  [[nodiscard]] std::int64_t rows() const { return size("rows"); }
  [[nodiscard]] int unknowns() const;
  [[nodiscard]] bool symmetric() const { return is("symmetric", "yes", "no"); }
  [[nodiscard]] bool varying() const { return is("coefficients", "varying", "constant"); }
  [[nodiscard]] std::uint64_t seed() const;

 private:
  std::map<std::string, std::string> values_;
};

/// Random numbers that belong to a node or an edge, whichever thread asks and in whatever order.
inline Random random_at(std::uint64_t seed, std::int64_t first, std::int64_t second = -1) {
  return Random(Random(Random(seed).next() + first).next() + second);
}

/// A matrix of dense square blocks, one block row for each node.
struct BlockRows {
  std::int64_t nodes = 0;
  std::int64_t column_nodes = nodes;
  int unknowns = 1;
  /// Appends the block columns of a node, in any order. Repeats count once.
  std::function<void(std::int64_t node, std::vector<std::int64_t>& neighbours)> pattern;
  /// Fills the node's rows, one after another. They come zeroed, and `neighbours` sorted.
  std::function<void(std::int64_t node, std::span<const std::int64_t> neighbours, std::span<double> rows)> values;
};

/// Refuses, before any work, a matrix that the indices or the memory could not hold.
void require_room(std::int64_t rows, double nonzeros_a_row);

Generated build(const BlockRows& matrix);

Generated stencil2d(const Recipe& recipe);
Generated stencil3d(const Recipe& recipe);
Generated fem(const Recipe& recipe);
Generated mesh(const Recipe& recipe);
Generated powerlaw(const Recipe& recipe);
Generated banded(const Recipe& recipe);
Generated random(const Recipe& recipe);
GeneratedComplex spinchain(const Recipe& recipe);
GeneratedComplex tightbinding(const Recipe& recipe);

}  // namespace sparsewise::generators
