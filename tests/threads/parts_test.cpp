// How many threads share the memory and the rows of a large product.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <sparsewise/sparsewise.hpp>
#include <stdexcept>
#include <thread>

#include "base/slab.hpp"
#include "base/stealing.hpp"
#include "base/team.hpp"
#include "generate/generate.hpp"
#include "matrix/convert.hpp"

namespace sparsewise::test {
namespace {

using Bytes = Array<std::uint8_t>;

constexpr std::size_t part_bytes = 600'000;

std::uintptr_t address_of(const Bytes& array) { return reinterpret_cast<std::uintptr_t>(array.data()); }

std::vector<Bytes> packed_parts(std::size_t booked, std::size_t used) {
  std::vector<Bytes> parts(8);
  pack_in_slab(std::vector(parts.size(), booked), [&](int part) {
    parts[part].resize(used);
    std::fill_n(parts[part].data(), used, static_cast<std::uint8_t>(part));
  });
  return parts;
}

bool holds_only(const Bytes& array, int value) {
  return array.front() == value && std::equal(array.data() + 1, array.data() + array.size(), array.data());
}

TEST(Slab, PartsLieSideBySideOnCacheLines) {
  const std::vector<Bytes> parts = packed_parts(part_bytes, part_bytes);
  for (int part = 1; part < std::ssize(parts); ++part) {
    EXPECT_EQ(address_of(parts[part]) % 64, 0);
    EXPECT_LT(address_of(parts[part]) - address_of(parts[part - 1]) - part_bytes, 10'000);
  }
}

TEST(Slab, AnArrayOutlivesTheOthersAndCanGrow) {
  Bytes kept = std::move(packed_parts(part_bytes, part_bytes)[5]);
  const std::vector<Bytes> later = packed_parts(part_bytes, part_bytes);
  kept.resize(2 * part_bytes, 5);
  EXPECT_TRUE(holds_only(kept, 5));
}

TEST(Slab, PartsThatTakeMoreThanTheyBookedDoNotOverlap) {
  const std::vector<Bytes> parts = packed_parts(part_bytes, part_bytes + 20'000);
  for (int part = 0; part < std::ssize(parts); ++part) EXPECT_TRUE(holds_only(parts[part], part));
}

TEST(Slab, AFailureEndsItsUse) {
  EXPECT_THROW(pack_in_slab(std::vector(8, part_bytes), [](int /*part*/) { throw std::runtime_error("no"); }),
               std::runtime_error);
  EXPECT_EQ(take_from_slab(part_bytes / 2), nullptr);
}

TEST(LargeArrays, FreeingStartsNoThreadsAndLeavesOtherArraysAlone) {
  // Large elements, since an unoptimised vector visits each. Above 32 MB, GNU's malloc always maps a block.
  using Pages = Array<std::array<char, 4096>>;
  constexpr std::size_t pages = 8501;
  std::thread([] {
    Pages(pages).back().back() = 1;
    EXPECT_EQ(started_threads(), 1);
    parallel_for(2, [](int /*part*/) {});
    std::vector<Pages> arrays(3);
    for (Pages& array : arrays) {
      array.resize(pages);
      array.front().front() = array.back().back() = 7;
    }
    arrays[1] = Pages();
    for (const int kept : {0, 2}) EXPECT_EQ(arrays[kept].front().front() + arrays[kept].back().back(), 14);
  }).join();
}

TEST(Pieces, EachRunsOnce) {
  for (const int pieces : {1, 8}) {
    std::vector<std::atomic<int>> runs(5 * static_cast<std::size_t>(pieces));
    for_each_piece(5, pieces, [&](int part, int piece) { ++runs[part * pieces + piece]; });
    EXPECT_TRUE(std::ranges::all_of(runs, [](const std::atomic<int>& count) { return count == 1; }));
  }
}

class ProductInPieces : public testing::Test {
 protected:
  static constexpr int threads = 4;

  // Compares with the textbook product for x = 1 + column % 7, and y = 1 before it.
  static void expect_product(const Csr<double>& a, const double* y, std::int64_t stride) {
    double worst = 0;
    for (std::int64_t row = 0; row < a.rows; ++row) {
      double sum = 1;
      for (int k = a.row_ptr[row]; k < a.row_ptr[row + 1]; ++k) sum += a.values[k] * (1 + a.col_idx[k] % 7);
      worst = std::max(worst, std::abs(y[row * stride] - sum));
    }
    EXPECT_LT(worst, 1e-9);
  }

  static Csr<double> large(const std::string& recipe) {
    Csr<double> a = convert<double, int>(generate(recipe));
    EXPECT_GT(pieces_per_thread(std::ssize(a.values), threads), 1);
    return a;
  }
};

TEST_F(ProductInPieces, AddsToEachRowOfAVectorOnce) {
  const Csr<double> stencil = large("stencil3d:rows=85000,points=7,coefficients=varying");
  const Csr<double> mesh = large("mesh:rows=40001");
  for (const std::string kernel : {"csr", "sell", "mixed", "symmetric", "diagonals"}) {
    for (const Csr<double>* a : {&stencil, &mesh}) {
      if (kernel == "diagonals" && a == &mesh) continue;
      SCOPED_TRACE(kernel);
      std::vector<double> x(a->cols);
      for (int col = 0; col < a->cols; ++col) x[col] = 1 + col % 7;
      std::vector<double> y(a->rows, 1);
      Spmv<double>(a->view(), {.kernel = kernel, .threads = threads}).apply(x, y, 1, 1);
      expect_product(*a, y.data(), 1);
    }
  }
}

TEST_F(ProductInPieces, AddsToEachRowOfABlockOnce) {
  const Csr<double> a = large("mesh:rows=40001");
  for (const std::string kernel : {"csr", "groups"}) {
    for (const Order order : {Order::row_major, Order::column_major}) {
      const std::int64_t stride = order == Order::row_major ? 2 : 1;
      std::vector<double> x(2 * a.cols);
      for (int col = 0; col < a.cols; ++col) x[col * stride] = 1 + col % 7;
      std::vector<double> y(2 * a.rows, 1);
      Spmm<double>(a.view(), 2, order, {.kernel = kernel, .threads = threads})
          .apply({a.cols, 2, x, order}, {a.rows, 2, y, order}, 1, 1);
      expect_product(a, y.data(), stride);
    }
  }
}

TEST(PooledNotes, GiveTheSparseProductOfAKernelThatKeepsNone) {
  const Csr<double> a = convert<double, int>(generate("mesh:rows=40001"));
  const Csr<double> expected = multiply(a.view(), a.view(), {.kernel = "hybrid", .threads = 1});
  const Csr<double> c = multiply(a.view(), a.view(), {.kernel = "accumulator", .threads = 4});
  EXPECT_TRUE(c.row_ptr == expected.row_ptr);
  EXPECT_TRUE(c.col_idx == expected.col_idx);
}

}  // namespace
}  // namespace sparsewise::test
