#include "blocks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/hash.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "ops/spmm/block_kind.hpp"

namespace sparsewise::cli {
namespace {

constexpr double most_drawn_columns = 192;
// Drawn blocks reach well beyond the caches, but a product with them takes some ten milliseconds at most.
constexpr double most_drawn_block_bytes = 1e8;
constexpr double most_drawn_loaded_bytes = 5e8;

double affordable_columns(const AnyView& matrix) {
  return std::visit(
      []<class T, class I>(const CsrView<T, I>& a) {
        const double by_size = most_drawn_block_bytes / static_cast<double>(a.rows + a.cols + 1);
        const double by_time = most_drawn_loaded_bytes / static_cast<double>(a.values.size() + 1);
        return std::clamp(std::min(by_size, by_time) / sizeof(T), 2.0, most_drawn_columns);
      },
      matrix);
}

void give_blocks(const Job& job, const BlockChoice& choice, spmm::BlockKind open) {
  auto* problem = dynamic_cast<spmm::TakesBlocks*>(&job.problem());
  if (problem == nullptr) return;
  if (choice.columns > 0) open.columns = choice.columns;
  if (!choice.order.empty()) open.order = choice.order == "rows" ? Order::row_major : Order::column_major;
  problem->set_blocks(open);
}

}  // namespace

Argument BlockChoice::columns_argument(const std::string& help_if_open) {
  return {.names = "--columns", .target = &columns, .help = "Of spmm's blocks; " + help_if_open, .least = 0};
}

Argument BlockChoice::order_argument() {
  return {
      .names = "--order", .target = &order, .help = "What those blocks are stored by", .choices = {"rows", "columns"}};
}

void BlockChoice::check(std::string_view operation) const {
  if (operation == block_product || (columns == 0 && order.empty())) return;
  throw UsageError(concat("--columns and --order are for --op ", block_product, ", not ", operation));
}

std::string BlockChoice::suffix() const {
  return (columns > 0 ? concat(" (", columns, " columns)") : "") + (order.empty() ? "" : concat(" (by ", order, ")"));
}

void BlockChoice::apply_to(const Job& job) const { give_blocks(job, *this, {}); }

void BlockChoice::draw_for(const Job& job, std::string_view row_name) const {
  Random random(hash_text(row_name));
  auto width =
      static_cast<std::uint64_t>(std::lround(std::pow(affordable_columns(job.first_matrix()), random.uniform())));
  // Programs favour powers of two, and blocks by rows.
  if (random.below(2) == 0) width = std::bit_floor(width + width / 3);
  give_blocks(job, *this,
              {static_cast<std::int64_t>(width), random.below(3) > 0 ? Order::row_major : Order::column_major});
}

}  // namespace sparsewise::cli
