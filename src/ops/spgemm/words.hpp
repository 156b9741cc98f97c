// Sets of columns as 32-bit words, in which neighbouring columns are merged and sorted by one instruction.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <sparsewise/array.hpp>
#include <vector>

#include "ops/spgemm/budget.hpp"
#include "ops/spgemm/operands.hpp"

namespace sparsewise::spgemm {

constexpr int word_bits = 32;

/// The columns `word_bits * index + k` for each set bit k.
struct Word {
  std::uint32_t index;
  std::uint32_t bits;
};

/// The positions of the set bits of each byte.
extern const std::array<std::array<std::uint8_t, 8>, 256> bit_positions;

/// For each row of a matrix, whether it has the columns of the row above, as the unknowns of one node do.
Array<std::uint8_t> find_twins(const Pattern& a, int threads);

/// The pattern of a product, computed from B's rows as words (Deveci, Trott and Rajamanickam, 2018).
class WordProduct {
 public:
  /// One thread's part. It may hold notes that the others read, so all must last until every chunk is written.
  class Rows {
   public:
    virtual ~Rows() = default;
    virtual void count(const Chunk& chunk, Column* lengths) = 0;
    /// Writes the columns of the next rows of a chunk that has been counted.
    virtual void write(const Chunk& chunk, Range rows, ResultPattern& c) = 0;
  };

  /// Where a row's words lie. Twins share them.
  struct Span {
    std::uint32_t begin;
    std::uint32_t end;
  };

  /// The words of a chunk's first rows as they were counted, as far as the budget lets them be kept.
  struct Notes {
    std::span<const Word> words;
    Array<Word> storage;  ///< Empty if they lie in a block of the thread that counted them.
  };

  /// Declines unless the budget has room, so a kernel books its own workspace first.
  WordProduct(const Layout& operands, Budget& limit);
  [[nodiscard]] std::unique_ptr<Rows> rows();

  const Layout& layout;
  const Budget& budget;
  Array<std::uint8_t> twins;  ///< Of B.
  Array<Span> spans;
  Array<Word> words;
  std::vector<Notes> notes;  ///< For each chunk.
};

}  // namespace sparsewise::spgemm
