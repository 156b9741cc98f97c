// How the command line, which makes every problem from matrices alone, says what a product's blocks are like.
#pragma once

#include <cstdint>
#include <sparsewise/block.hpp>

namespace sparsewise::spmm {

struct BlockKind {
  std::int64_t columns = 8;
  Order order = Order::row_major;
};

class TakesBlocks {
 public:
  virtual ~TakesBlocks() = default;
  /// Before anything is planned. Refuses a width that is not positive, or that memory cannot hold.
  virtual void set_blocks(const BlockKind& kind) = 0;
};

}  // namespace sparsewise::spmm
