// Threads take turns to draw a chunk of lines from the file, and parse it while the next one draws its own,
// so decompression overlaps parsing and the text is never held whole.
#include "io/market.hpp"

#include <algorithm>
#include <deque>
#include <exception>
#include <mutex>
#include <vector>

#include "base/memory.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "io/assemble.hpp"
#include "io/market_syntax.hpp"
#include "io/symmetry.hpp"

namespace sparsewise::io {
namespace {

constexpr std::int64_t entries_a_thread = 4096;
// Memory is taken in slabs as entries arrive, never on the header's word.
constexpr std::int64_t slab_entries = 1 << 20;

template <Scalar T>
class BodyReader {
 public:
  BodyReader(LineReader& lines, const Header& header, const Progress& progress)
      : lines_(lines), header_(header), progress_(progress) {}

  /// The entries in the file's order. They live as long as this object.
  std::vector<EntryBlock<T>> read() {
    parallel_team(threads_for(header_.entries, entries_a_thread), [&](int /*thread*/, int /*team_size*/) { work(); });
    std::vector<EntryBlock<T>> blocks;
    std::int64_t line = lines_.line_number() + 1;
    for (const Chunk& chunk : chunks_) {
      line += chunk.parsed.lines;
      try {
        if (chunk.failure) std::rethrow_exception(chunk.failure);
      } catch (const BadLine& bad) {
        throw Error(ErrorCode::invalid_file, bad.cause, {.line = line});
      }
      blocks.push_back(chunk.block);
      if (chunk.full) break;  // Lines after this point went uncounted.
    }
    if (found_ < header_.entries) {
      throw Error(ErrorCode::invalid_file,
                  concat("file ends early: ", header_.entries, " entries declared, ", found_, " found"));
    }
    if (found_ > header_.entries) {
      throw Error(ErrorCode::invalid_file, concat(header_.entries, " entries declared, but the file has more"),
                  {.line = lines_.line_number()});
    }
    return blocks;
  }

  [[nodiscard]] bool has_rounded() const {
    return std::ranges::any_of(chunks_, [](const Chunk& chunk) { return chunk.parsed.beyond_doubles; });
  }

 private:
  struct Chunk {
    EntryBlock<T> block;
    Parsed parsed;
    bool full = false;
    std::exception_ptr failure;
  };

  void work() {
    Array<char> text;
    std::span<Entry<T>> room;
    std::unique_lock lock(mutex_);
    while (!stopped_) {
      Chunk& chunk = chunks_.emplace_back();
      try {
        if (!lines_.next_chunk(text)) break;
        // An entry takes two bytes at least, and one more than declared is enough to prove a surplus.
        const std::int64_t most = std::min(std::ssize(text) / 2, header_.entries) + 1;
        if (std::ssize(room) < most) room = slabs_.emplace_back(most + std::min(header_.entries, slab_entries));
        lock.unlock();
        parse_entries({text.data(), text.size()}, header_, room.first(most), chunk.parsed);
        chunk.full = chunk.parsed.entries == most;
        chunk.block = summarize(room.first(chunk.parsed.entries));
        room = room.subspan(chunk.parsed.entries);
        lock.lock();
        found_ += chunk.parsed.entries;
        lines_read_ += chunk.parsed.lines;
        check_idle_lines(lines_read_, found_);
        if (found_ > header_.entries) break;
        if (progress_ && found_ > 0) progress_(static_cast<double>(found_) / static_cast<double>(header_.entries));
      } catch (...) {
        if (!lock) lock.lock();
        chunk.failure = std::current_exception();
        break;
      }
    }
    stopped_ = true;
  }

  // Dense entries have no position yet.
  [[nodiscard]] EntryBlock<T> summarize(std::span<Entry<T>> entries) const {
    EntryBlock<T> block(header_.dense ? entries.first(0) : entries, header_.symmetry);
    block.entries = entries;
    return block;
  }

  LineReader& lines_;
  const Header& header_;
  const Progress& progress_;
  std::mutex mutex_;
  std::deque<Chunk> chunks_;
  std::deque<Array<Entry<T>>> slabs_;
  std::int64_t found_ = 0;
  std::int64_t lines_read_ = 0;
  bool stopped_ = false;
};

// An array's lines have no positions while they are parsed, so the place is the row.
template <Scalar T>
void check_array_diagonal(T value, Symmetry symmetry, std::int64_t row) {
  try {
    check_diagonal(value, symmetry);
  } catch (const BadLine& bad) {
    throw Error(ErrorCode::invalid_file, bad.cause, {.row = row});
  }
}

// Gives the values of an array their positions, and drops the zeros.
template <Scalar T>
void place_dense(std::span<EntryBlock<T>> blocks, const Header& header) {
  const auto top_of = [&](std::int32_t col) {
    return header.symmetry == Symmetry::general ? 0 : (header.symmetry == Symmetry::skew_symmetric ? col + 1 : col);
  };
  std::int32_t col = 0;
  std::int32_t row = top_of(col);
  for (EntryBlock<T>& block : blocks) {
    std::size_t kept = 0;
    for (const Entry<T>& entry : block.entries) {
      if (row == col) check_array_diagonal(entry.value, header.symmetry, row);
      if (entry.value != T{0}) block.entries[kept++] = {row, col, entry.value};
      if (++row == header.rows) row = top_of(++col);
    }
    block = EntryBlock<T>(block.entries.first(kept), header.symmetry);
  }
}

template <Scalar T>
MatrixFile read_body(LineReader& lines, const Header& header, const Progress& progress) {
  require_memory(static_cast<double>(header.entries) * sizeof(Entry<T>), concat(header.entries, " declared entries"));
  BodyReader<T> body(lines, header, progress);
  std::vector<EntryBlock<T>> blocks = body.read();
  if (header.dense) place_dense<T>(blocks, header);
  MatrixFile file = assemble<T>(header.rows, header.cols, blocks, header.symmetry);
  file.pattern = header.pattern;
  file.rounded = header.integer && (file.rounded || body.has_rounded());
  return file;
}

}  // namespace

MatrixFile read_market(LineReader& lines, const Progress& progress) {
  const Header header = parse_header(lines);
  return header.complex ? read_body<Complex>(lines, header, progress) : read_body<double>(lines, header, progress);
}

}  // namespace sparsewise::io
