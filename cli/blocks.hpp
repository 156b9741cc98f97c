// The dense blocks with which `tune` and `measure` time a block product.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "command.hpp"
#include "job.hpp"

namespace sparsewise::cli {

/// Its one table and model serve real and complex values.
constexpr std::string_view block_product = "spmm";

/// What the user asked for.
struct BlockChoice {
  std::int64_t columns = 0;  ///< 0 leaves it open.
  std::string order{};       ///< "rows" or "columns"; empty leaves it open.

  Argument columns_argument(const std::string& help_if_open);
  Argument order_argument();
  /// Refuses a choice for an operation that has no blocks.
  void check(std::string_view operation) const;
  /// What tells a row of a timing table from those with other choices.
  [[nodiscard]] std::string suffix() const;

  /// What is open stays at eight columns, by rows.
  void apply_to(const Job& job) const;
  /// What is open is drawn by the row's name, so that a table covers all widths and both orders.
  void draw_for(const Job& job, std::string_view row_name) const;
};

}  // namespace sparsewise::cli
