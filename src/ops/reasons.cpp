// A kernel needs no line here. The thresholds decide only what is worth saying, never what is chosen.
#include "ops/reasons.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"

namespace sparsewise::reasons {
namespace {

using planner::amount_text;
using planner::Outcome;
using planner::Trait;

constexpr std::string_view twin_rows = "% of the entries are in rows with the columns of the row before";
constexpr std::string_view on_diagonals = "% of the entries continue a diagonal";
constexpr std::string_view uneven_rows = "their lengths vary widely";
constexpr std::string_view in_short_rows = "% of them fall in short rows";

constexpr auto spmv_traits = std::to_array<Trait>({
    {"csr", "takes them as they stand"},
    {"mixed picks", "can share their indices", twin_rows, "twin_share", 0.3},
    {"mixed picks", "can do without their indices", on_diagonals, "diagonal_share", 0.7},
    {"mixed picks sell", "groups the rows of like length", uneven_rows, "row_variation", 0.5},
    {"mixed picks sell", "multiplies several rows at a time"},
    {"bsr", "keeps one index for each block", twin_rows, "twin_share", 0.3},
    {"ell", "pads them to one length", "they are alike", "row_variation", 0, 0.25},
    {"hyb", "keeps the ends of the long ones apart", "a few are far longer than the rest", "row_max_over_mean", 3},
    {"merge", "can split it among threads", "one row holds much of the matrix", "row_max_share", 0.05},
    {"csr5", "cuts the entries into equal tiles", uneven_rows, "row_variation", 0.5},
    {"coo", "runs over the entries with no loop for a row", "% of the rows differ in length from the row above",
     "length_changes", 0.3},
    {"tiles", "works on one cached piece of the vectors at a time", "neighbouring rows reach all over x", "slice_span",
     3e4},
});

// These kernels have compared all the values, so what is said of those comes from no sample.
constexpr std::array<Trait, 2> mirror_traits(std::string_view values, std::string_view values_on_diagonals) {
  return {{{"symmetric", "stores one triangle", values},
           {"diagonals", "stores those on one side, with no indices", values_on_diagonals}}};
}
constexpr auto real_mirror_traits = mirror_traits("it is symmetric", "it is symmetric and lies on a few diagonals");
constexpr auto complex_mirror_traits =
    mirror_traits("it is Hermitian or symmetric", "it is Hermitian or symmetric and lies on a few diagonals");

// A call of these reads only what they keep. The others also read the matrix's own pattern.
constexpr auto self_contained =
    std::to_array<std::string_view>({"mixed", "picks", "sell", "bsr", "symmetric", "diagonals"});

constexpr auto spmm_traits = std::to_array<Trait>({
    {"csr", "takes the rows as they stand"},
    {"groups", "loads a row of X once for several", "% of the entries have another just above", "column_share", 0.3},
    {"groups", "multiplies rows of like length together"},
    {"vectors", "takes a column at a time with few indices", on_diagonals, "diagonal_share", 0.7},
    {"vectors", "takes a column at a time, and copies no block"},
});

constexpr std::string_view wide_levels = "many rows are independent";

constexpr auto trsv_traits = std::to_array<Trait>({
    {"plain", "solves the rows as they stand, with no analysis"},
    {"blocks", "solves such rows as small dense blocks", twin_rows, "twin_share", 0.3},
    {"blocks slices", "solves them side by side", wide_levels, "level_rows", 8},
    {"panels", "hands each result on in a register", "% of the rows wait for the row before", "chained_share", 0.5},
    {"ordered", "stores the rows by level, where they can overlap"},
    {"level_sets", "splits each level among threads", wide_levels, "level_rows", 8},
    {"sync_free", "lets threads follow one another with no barrier", wide_levels, "level_rows", 8},
});

constexpr auto spgemm_traits = std::to_array<Trait>({
    {"hybrid", "merges those and prepares nothing", in_short_rows, "short_share", 0.5},
    {"hybrid", "picks a method for each row and prepares nothing"},
    {"sort", "shifts each row's pattern into the next", "% of them lie along the lines of a stencil", "shift_share",
     0.5},
    {"sort", "adds up each row as it counts it", "many go into each entry of the result", "compression", 6},
    {"sort", "sorts several rows at once in vector registers"},
    {"merge", "needs no accumulator", in_short_rows, "short_share", 0.5},
    {"dense", "adds whole rows in vectors", "much of the result is filled", "columns_per_result_entry", 0, 6},
    {"bundle", "reads each once for several", "neighbouring rows of A need the same rows of B", "fetch_share", 0, 0.75},
    {"accumulator", "finds the pattern many columns at a time", "the columns of B lie close together", "word_share", 0,
     0.5},
    {"hash", "sums each row in a small table", "the result is wide and sparse", "columns_per_result_entry", 100},
    {"inner", "computes each entry as a row times a column"},
});

std::string rows_text(std::string_view subject, Size size, const Outcome& outcome) {
  return planner::rows_text(subject, static_cast<double>(size.rows), static_cast<double>(size.entries), outcome);
}

}  // namespace

std::string spmv(Size a, bool is_complex, const Outcome& outcome) {
  std::string text = rows_text("the matrix", a, outcome);
  if (a.entries == 0) return text;
  std::span<const Trait> traits = is_complex ? complex_mirror_traits : real_mirror_traits;
  if (std::ranges::count(traits, outcome.kernel, &Trait::kernels) == 0) traits = spmv_traits;
  add_trait(text, traits, outcome);
  if (std::ranges::count(self_contained, outcome.kernel) > 0) {
    const std::string bytes = amount_text(static_cast<double>(outcome.bytes) / static_cast<double>(a.entries));
    text.append(" (planned at ").append(bytes).append(bytes == "1" ? " byte an entry)" : " bytes an entry)");
  }
  return text;
}

std::string spmm(Size a, std::int64_t columns, Order order, const Outcome& outcome) {
  std::string text = rows_text("the matrix", a, outcome);
  text.append(order == Order::row_major ? ", and the blocks are row-major" : ", and the blocks are column-major");
  text.append(", of width ").append(to_text(columns));
  if (a.entries > 0) add_trait(text, spmm_traits, outcome);
  return text;
}

std::string trsv(Size triangle, const Outcome& outcome) {
  std::string text = rows_text("the triangle", triangle, outcome);
  if (triangle.entries == 0) return text;
  if (const double levels = std::round(outcome.feature("levels_sampled")); levels >= 1) {
    text.append(", in an estimated ").append(amount_text(levels)).append(levels == 1 ? " level" : " levels");
  }
  add_trait(text, trsv_traits, outcome);
  return text;
}

std::string spgemm(Size a, std::int64_t products, const Outcome& outcome) {
  std::string text = rows_text("the matrix A", a, outcome);
  if (a.entries == 0) return text;
  text.append(", and A B takes ").append(to_text(products)).append(products == 1 ? " product" : " products");
  if (products == 0) return text;
  if (const double each = outcome.feature("compression"); each >= 1) {
    text.append(", about ").append(amount_text(each)).append(" for each of its entries");
  }
  add_trait(text, spgemm_traits, outcome);
  return text;
}

}  // namespace sparsewise::reasons
