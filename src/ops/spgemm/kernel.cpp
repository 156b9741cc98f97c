#include "ops/spgemm/kernel.hpp"

#include <numeric>

namespace sparsewise::spgemm {
namespace {

// A chunk's first and last offsets are set before any thread starts, since its neighbours read them too.
template <class Offset>
void set_ends(const std::vector<Chunk>& chunks, const std::vector<std::int64_t>& ends, Array<Offset>& row_ptr) {
  row_ptr[0] = 0;
  for (const Chunk& chunk : chunks) row_ptr[chunk.rows.end] = static_cast<Offset>(ends[chunk.index]);
}

template <class Offset>
void set_inner_offsets(Range rows, const Column* lengths, Offset* row_ptr) {
  Offset offset = row_ptr[rows.begin];
  for (std::int64_t row = rows.begin; row + 1 < rows.end; ++row) row_ptr[row + 1] = offset += lengths[row];
}

}  // namespace

template <class T>
Result<T> count_and_fill(const Operands<T>& operands, Budget& budget,
                         const std::function<std::unique_ptr<Worker<T>>()>& make) {
  std::vector<std::unique_ptr<Worker<T>>> workers(budget.workers());
  const auto threads = static_cast<int>(workers.size());
  const auto worker = [&](int thread) -> Worker<T>& {
    if (!workers[thread]) workers[thread] = make();
    return *workers[thread];
  };

  Result<T> c;
  c.rows = operands.a.rows;
  c.cols = operands.b.cols;
  c.row_ptr.resize(c.rows + 1);
  Column* lengths = c.row_ptr.data() + 1;
  std::vector<std::int64_t> ends(operands.chunks.size());
  for_each_chunk(operands.chunks, threads, [&](int thread, const Chunk& chunk) {
    worker(thread).count(chunk, lengths);
    ends[chunk.index] = std::accumulate(lengths + chunk.rows.begin, lengths + chunk.rows.end, std::int64_t{0});
  });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  const std::int64_t entries = ends.empty() ? 0 : ends.back();

  budget.admit_result(entries);
  if (budget.needs_wide_offsets(entries)) c.wide_row_ptr.resize(c.rows + 1);
  c.is_wide() ? set_ends(operands.chunks, ends, c.wide_row_ptr) : set_ends(operands.chunks, ends, c.row_ptr);
  c.col_idx.resize(entries);
  c.values.resize(entries);
  for_each_chunk(operands.chunks, threads, [&](int thread, const Chunk& chunk) {
    c.is_wide() ? set_inner_offsets(chunk.rows, lengths, c.wide_row_ptr.data())
                : set_inner_offsets(chunk.rows, lengths, c.row_ptr.data());
    worker(thread).fill(chunk, c);
  });
  if (threads > 2) parallel_for(workers, [](auto& own) { own.reset(); });  // Returning pages takes long.
  if (c.is_wide()) c.row_ptr = Array<std::int32_t>();
  return c;
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, count_and_fill);

}  // namespace sparsewise::spgemm
