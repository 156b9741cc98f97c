#include "ops/spgemm/words.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <sparsewise/error.hpp>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/spgemm/words.cpp"
#include <hwy/foreach_target.h>

#include "ops/spgemm/bits-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::spgemm::HWY_NAMESPACE {
namespace {

// Words are copied this many at a time, so their arrays have room after them.
constexpr int words_at_once = 4;

HWY_INLINE bool is_twin(const Pattern& a, std::int64_t row) {
  const Range entries = a.entries(row);
  const std::int64_t length = entries.size();
  if (a.length(row - 1) != length) return false;
  const Column* cols = a.col_idx + entries.begin;
  return length == 0 || (cols[0] == cols[-length] && std::equal(cols, cols + length, cols - length));
}

void mark_twins(const Pattern& a, Range rows, std::uint8_t* twins) {
  for (std::int64_t row = rows.begin; row < rows.end; ++row) twins[row] = row > 0 && is_twin(a, row);
}

// An upper bound, from one vectorised sweep that ignores where rows end.
std::int64_t most_words(const Pattern& b, Range rows) {
  const Range entries{b.row_ptr[rows.begin], b.row_ptr[rows.end]};
  std::int64_t changes = 0;
  for (std::int64_t k = entries.begin + 1; k < entries.end; ++k) {
    changes += (b.col_idx[k] ^ b.col_idx[k - 1]) >= word_bits;
  }
  return std::min(changes + rows.size(), entries.size());
}

void pack_words(WordProduct& product, Range rows, std::uint32_t end) {
  const Pattern& b = product.layout.b;
  Word* words = product.words.data();
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    if (row > rows.begin && product.twins[row] != 0) {
      product.spans[row] = product.spans[row - 1];
      continue;
    }
    const std::uint32_t begin = end;
    Word word{std::numeric_limits<std::uint32_t>::max(), 0};
    for_each_index(b.col_idx, b.entries(row), [&](std::int64_t /*k*/, std::uint32_t col) {
      const std::uint32_t is_new = col / word_bits != word.index;
      word = {col / word_bits, (word.bits & (is_new - 1)) | 1U << col % word_bits};
      end += is_new;
      words[end - 1] = word;
    });
    product.spans[row] = {begin, end};
  }
}

// The notes on a row start with a word that holds its number of words, or this mark.
constexpr std::uint32_t like_row_above = std::numeric_limits<std::uint32_t>::max();

class WordRows final : public WordProduct::Rows {
 public:
  explicit WordRows(WordProduct& product) : product_(product), a_(product.layout.a), set_(product.layout) {}

  void count(const Chunk& chunk, Column* lengths) override {
    Array<Word>& notes = fresh_notes_;
    // Neighbouring chunks have about as many words.
    bool noting = make_room(notes, last_notes_ + last_notes_ / 8);
    for (std::int64_t row = chunk.rows.begin; row < chunk.rows.end; ++row) {
      if (row > chunk.rows.begin && is_twin(a_, row)) {
        lengths[row] = lengths[row - 1];
        noting = noting && make_room(notes, 1);
        if (noting) notes.push_back({like_row_above, 0});
      } else {
        const std::int64_t words = unite(row);
        noting = noting && make_room(notes, words + 1);
        lengths[row] = static_cast<Column>(noting ? note(words, notes) : set_.take_count(words));
      }
      entries_ += lengths[row];
    }
    last_notes_ = notes.size();
    keep_notes(product_.notes[chunk.index]);
  }

  void write(const Chunk& chunk, Range rows, ResultPattern& c) override {
    const std::span<const Word> notes = product_.notes[chunk.index].words;
    if (rows.begin == chunk.rows.begin) read_ = 0;
    const Offsets row_ptr = c.pattern().row_ptr;
    const Column* limit = c.col_idx.data() + row_ptr[chunk.rows.end];
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      Column* to = c.col_idx.data() + row_ptr[row];
      const std::int64_t length = row_ptr[row + 1] - row_ptr[row];
      const bool noted = read_ < notes.size();
      const std::uint32_t words = noted ? notes[read_++].index : 0;
      if (noted ? words == like_row_above : row > chunk.rows.begin && is_twin(a_, row)) {
        std::copy(to - length, to, to);
      } else if (noted) {
        decode(notes.data() + read_, words, length, to, limit);
        read_ += words;
      } else {
        set_.write(unite(row), to, limit);
      }
    }
  }

 private:
  static constexpr int most_spans = 64;
  static constexpr int short_span = 16;
  // A thread with about sixteen chunks of this many words fills half a huge page.
  static constexpr std::size_t fewest_pooled_words = 8192;
  static constexpr std::size_t block_words = (4 << 20) / sizeof(Word);
  static constexpr int least_pooling_threads = 4;

  // Returns the number of words. Those of short rows of B are gathered first, several at a time as in a
  // `Batch`, to be added in one loop.
  HWY_NOINLINE std::int64_t unite(std::int64_t row) {
    const WordProduct::Span* spans = product_.spans.data();
    const Word* words = product_.words.data();
    WordSet::Adder adder = set_.adder();
    const auto add = [&](const Word* from, std::int64_t count) SPARSEWISE_HOT_LAMBDA {
      for (std::int64_t k = 0; k < count; ++k) adder.add(from[k]);
    };
    for (std::span<const Column> left = a_.columns(row); !left.empty();) {
      const auto count = static_cast<int>(std::min<std::size_t>(left.size(), most_spans));
      std::uint32_t last_end = 0;
      for (int k = 0; k < count; ++k) {
        // A twin of the last row that had any words ends where that did, and adds nothing.
        const WordProduct::Span span = spans[left[k]];
        spans_[k] = {span.begin, (span.end - span.begin) & -std::uint32_t{span.end != last_end}};
        last_end = span.begin == span.end ? last_end : span.end;
      }
      Word* to = gathered_;
      for (int k = 0; k < count; ++k) {
        const Word* from = words + spans_[k].begin;
        const std::int64_t length = spans_[k].length;
        if (length > short_span) {
          add(from, length);
          continue;
        }
        std::int64_t at = 0;
        do {
          std::memcpy(to + at, from + at, words_at_once * sizeof(Word));
        } while ((at += words_at_once) < length);
        to += length;
      }
      add(gathered_, to - gathered_);
      left = left.subspan(count);
    }
    return set_.finish(adder);
  }

  HWY_INLINE std::int64_t note(std::int64_t count, Array<Word>& notes) {
    const std::size_t at = notes.size();
    notes.resize(at + count + 1);
    notes[at] = {static_cast<std::uint32_t>(count), 0};
    return set_.take_sorted(count, notes.data() + at + 1);
  }

  HWY_INLINE bool make_room(Array<Word>& notes, std::size_t more) {
    return notes.size() + more <= notes.capacity() || grow(notes, std::max(notes.size() + more, 2 * notes.capacity()));
  }

  // The old array and the new one both exist while it grows.
  HWY_NOINLINE bool grow(Array<Word>& notes, std::size_t capacity) {
    const auto bytes = static_cast<std::int64_t>(capacity * sizeof(Word));
    if (noted_bytes_ + bytes > product_.budget.spare(entries_)) return false;
    noted_bytes_ += bytes - static_cast<std::int64_t>(bytes_of(notes));
    notes.reserve(capacity);
    return true;
  }

  // The chunks of many threads are too small for huge pages, and one thread would take long to free their small ones.
  HWY_NOINLINE void keep_notes(WordProduct::Notes& kept) {
    const std::size_t count = fresh_notes_.size();
    constexpr auto block_bytes = static_cast<std::int64_t>(block_words * sizeof(Word));
    if (count > room_.size() && count >= fewest_pooled_words && 2 * count <= block_words &&
        product_.layout.threads >= least_pooling_threads &&
        noted_bytes_ + block_bytes <= product_.budget.spare(entries_)) {
      room_ = blocks_.emplace_back(block_words);
      noted_bytes_ += block_bytes;
    }
    if (count > room_.size()) {
      kept.storage = std::exchange(fresh_notes_, {});
      kept.words = kept.storage;
      return;
    }
    std::ranges::copy(fresh_notes_, room_.begin());
    kept.words = room_.first(count);
    room_ = room_.subspan(count);
    fresh_notes_.clear();
  }

  WordProduct& product_;
  Pattern a_;
  WordSet set_;
  struct {
    std::uint32_t begin;
    std::uint32_t length;
  } spans_[most_spans];
  Word gathered_[most_spans * short_span + words_at_once] = {};
  Array<Word> fresh_notes_;
  std::vector<Array<Word>> blocks_;
  std::span<Word> room_;  // What is left of the last block.
  std::int64_t entries_ = 0;
  std::int64_t noted_bytes_ = 0;
  std::size_t last_notes_ = 1024;
  std::size_t read_ = 0;
};

std::unique_ptr<WordProduct::Rows> make_rows(WordProduct& product) { return std::make_unique<WordRows>(product); }

}  // namespace
}  // namespace sparsewise::spgemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sparsewise::spgemm {
namespace {

HWY_EXPORT(mark_twins);
HWY_EXPORT(most_words);
HWY_EXPORT(pack_words);
HWY_EXPORT(make_rows);

constexpr std::int64_t pack_grain = 4096;

}  // namespace

constinit const std::array<std::array<std::uint8_t, 8>, 256> bit_positions = [] {
  std::array<std::array<std::uint8_t, 8>, 256> positions{};
  for (unsigned byte = 0; byte < positions.size(); ++byte) {
    int count = 0;
    for (unsigned bits = byte; bits != 0; bits &= bits - 1) positions[byte][count++] = std::countr_zero(bits);
  }
  return positions;
}();

Array<std::uint8_t> find_twins(const Pattern& a, int threads) {
  Array<std::uint8_t> twins(a.rows);
  const int parts = threads_for(a.nnz(), pack_grain, threads);
  parallel_for(parts, [&](int part) {
    HWY_DYNAMIC_DISPATCH(mark_twins)(a, balanced_rows(a, part, parts, 2), twins.data());
  });
  return twins;
}

WordProduct::WordProduct(const Layout& operands, Budget& limit)
    : layout(operands), budget(limit), notes(operands.chunks.size()) {
  const Pattern& b = operands.b;
  const int parts = threads_for(b.nnz(), pack_grain, operands.threads);
  const auto rows_of = [&](int part) { return balanced_rows(b, part, parts, 2); };
  std::vector<std::int64_t> firsts(parts + 1, 0);
  parallel_for(parts, [&](int part) { firsts[part + 1] = HWY_DYNAMIC_DISPATCH(most_words)(b, rows_of(part)); });
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  if (firsts.back() > max_dimension) throw NotApplicable("B has too many words of columns for 32-bit offsets");
  limit.take_for_each_thread(HWY_NAMESPACE::WordSet::bytes(b.cols));
  limit.take(firsts.back() * sizeof(Word) + b.rows * (sizeof(Span) + 1));

  twins.resize(b.rows);
  spans.resize(b.rows);
  words.resize(firsts.back() + HWY_NAMESPACE::words_at_once);
  parallel_for(parts, [&](int part) {
    HWY_DYNAMIC_DISPATCH(mark_twins)(b, rows_of(part), twins.data());
    HWY_DYNAMIC_DISPATCH(pack_words)(*this, rows_of(part), static_cast<std::uint32_t>(firsts[part]));
  });
}

std::unique_ptr<WordProduct::Rows> WordProduct::rows() { return HWY_DYNAMIC_DISPATCH(make_rows)(*this); }

}  // namespace sparsewise::spgemm
#endif
