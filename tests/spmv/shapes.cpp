#include "spmv/shapes.hpp"

#include <cstdlib>
#include <set>

namespace sparsewise::test {
namespace {

using Row = std::vector<std::int64_t>;

Row random_row(Random& random, std::int64_t length, std::int64_t first, std::int64_t end) {
  std::set<std::int64_t> columns;
  for (std::int64_t k = 0; k < length; ++k) columns.insert(first + random.below(end - first));
  return {columns.begin(), columns.end()};
}

// More columns than 16 bits reach: most rows are near a moving centre, and some are not.
Shape near_and_far() {
  Random random(3);
  Shape shape{200000, {}};
  for (std::int64_t row = 0; row < 2100; ++row) {
    const bool far = row % 7 == 0 || (row > 1024 && row < 1100);
    const std::int64_t length = row < 1024 ? random.below(6) : 3;
    shape.rows.push_back(far ? random_row(random, length, 0, shape.cols)
                             : random_row(random, length, row * 90, row * 90 + 900));
  }
  shape.rows[5] = {0, 65535, 65536, shape.cols - 1};
  return shape;
}

Shape twins() {
  Random random(4);
  Shape shape{300, {}};
  while (shape.rows.size() < 1100)
    shape.rows.insert(shape.rows.end(), 1 + random.below(7), random_row(random, 3 + random.below(9), 0, 300));
  shape.rows.insert(shape.rows.end(), 3, random_row(random, 200, 0, 300));
  return shape;
}

// A symmetric pattern whose nodes have one to six unknowns, so that the runs of columns do not fit the groups of rows.
Shape uneven_nodes() {
  Random random(5);
  std::vector<int> node_of;
  for (int node = 0; node < 40; ++node) node_of.insert(node_of.end(), 1 + random.below(6), node);
  const auto size = static_cast<int>(node_of.size());
  return shape_where(size, size, [&](int row, int col) {
    return node_of[row] == node_of[col] || (node_of[row] * node_of[col] + node_of[row] + node_of[col]) % 5 < 2;
  });
}

void add_stretch(Shape& shape, Random& random) {
  const std::int64_t kind = random.below(5);
  const std::int64_t count = 1 + random.below(random.below(8) == 0 ? 600 : 30);
  const Row model = random_row(random, 1 + random.below(12), 0, shape.cols);
  for (std::int64_t k = 0; k < count; ++k) {
    Row& row = shape.rows.emplace_back();
    if (kind == 0) row = random_row(random, random.below(7), 0, shape.cols);
    if (kind == 1 && k < 9) row = model;
    if (kind == 2 && k < 3) row = random_row(random, random.below(400), 0, shape.cols);
    for (const std::int64_t col : kind > 2 ? model : Row{}) {
      if (col + k < shape.cols && (kind == 3 || random.below(12) > 0)) row.push_back(col + k);
    }
  }
}

}  // namespace

std::map<std::string, Shape> awkward_shapes() {
  std::map<std::string, Shape> shapes{
      {"0 x 0", {}},
      {"no rows", {5, {}}},
      {"no columns", {0, {{}, {}, {}}}},
      {"no entries", shape_where(19, 7, [](int, int) { return false; })},
      {"1 x 1", {1, {{0}}}},
      {"one column", shape_where(37, 1, [](int row, int) { return row % 3 > 0; })},
      {"one row", shape_where(1, 1001, [](int, int col) { return col % 5 > 0; })},
      {"dense", shape_where(23, 29, [](int, int) { return true; })},
      {"arrow", shape_where(300, 300, [](int row, int col) { return row == 150 || col == 0 || row == col; })},
      {"mostly empty rows",
       shape_where(1500, 40, [](int row, int col) { return row % 97 == 50 && (row + col) % 3 > 0; })},
      {"stencil", shape_where(1089, 1089,
                              [](int row, int col) {
                                return std::abs(row / 33 - col / 33) + std::abs(row % 33 - col % 33) <= 1;
                              })},
      {"near and far", near_and_far()},
      {"twins", twins()},
      {"uneven nodes", uneven_nodes()},
      {"tall", shape_where(34000, 3, [](int row, int col) { return (row + col) % 5 == 0; })},
      {"unsorted with duplicates", {9, {{8, 0, 8, 3, 0}, {}, {2, 2, 2}, {7, 6, 5, 4, 3, 2, 1, 0, 8}, {4}}}},
  };
  // The last blocks overhang both edges, and a few entries are missing.
  for (const int size : {2, 3, 4, 5, 6, 8}) {
    shapes["blocks of " + std::to_string(size)] = shape_where(11 * size - 1, 11 * size - 1, [size](int row, int col) {
      return (row / size + col / size) % 2 == 0 && (row * col + 1) % 53 > 0;
    });
  }
  return shapes;
}

Shape symmetrised(const Shape& shape) {
  const std::int64_t size = std::min<std::int64_t>(std::max(shape.cols, std::ssize(shape.rows)), 2000);
  std::vector<std::set<std::int64_t>> rows(size);
  for (std::int64_t row = 0; row < std::ssize(shape.rows); ++row) {
    for (const std::int64_t col : shape.rows[row]) {
      rows[row % size].insert(col % size);
      rows[col % size].insert(row % size);
    }
  }
  Shape result{size, {}};
  for (const auto& row : rows) result.rows.emplace_back(row.begin(), row.end());
  return result;
}

Shape random_mixture(std::uint64_t seed) {
  Random random(seed);
  Shape shape{1 + random.below(random.below(10) == 0 ? 100000 : 700), {}};
  for (std::int64_t stretches = random.below(10); stretches > 0; --stretches) add_stretch(shape, random);
  if (random.below(4) > 0) return shape;
  for (Row& row : shape.rows) {
    if (!row.empty() && random.below(3) == 0) row.push_back(row[random.below(std::ssize(row))]);
    if (random.below(3) == 0) std::ranges::reverse(row);
  }
  return shape;
}

}  // namespace sparsewise::test
