// Measuring a corpus into a timing table, for `measure` and `calibrate`.
#pragma once

#include <cmath>
#include <sparsewise/options.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "blocks.hpp"
#include "job.hpp"
#include "tables/corpus.hpp"
#include "train/timing_table.hpp"

namespace sparsewise::cli {

constexpr std::string_view busy_suffix = " (busy machine)";

/// One row to be measured.
struct Task {
  io::CorpusEntry entry;
  ValueChoice values{};
  std::string suffix{};  ///< For its name, where one table holds a matrix in several ways.

  [[nodiscard]] std::string name() const;
};

/// `precision` is "double", "float" or "both", and `form` one of `value_forms()`.
std::vector<Task> tasks_of(const std::vector<io::CorpusEntry>& corpus, const std::string& precision,
                           const std::string& form);

struct SurveySettings {
  std::string operation = "spmv";
  bool complex = false;  ///< A table is for real values or for complex ones, but that of block products for both.
  BlockChoice blocks{};
  Options options{};
  std::string table = "timings.csv";
  std::vector<std::string> kernels{};  ///< Empty for all.
  bool restart = false;
  int turns = planner::usual_turns;
  double time_limit = 60;     ///< Seconds for one kernel's turn on one matrix.
  double seconds = HUGE_VAL;  ///< For all the tasks. Those not reached by then are left.
  /// A row that was timed while the machine was busy gets `busy_suffix` after its name, so that its task stays open.
  bool marks_busy_rows = false;
};

struct Survey {
  struct Fault {
    std::string matrix;
    std::string error;
  };

  std::size_t rows = 0;  ///< In the table, with those of earlier runs.
  std::size_t resumed = 0;
  std::vector<Fault> skipped{};  ///< Matrices that have no row.
  std::vector<Fault> stopped{};  ///< Kernels whose cells are empty because they took too long or crashed.
};

/// Measures the tasks that the table lacks, in their order, and reports each fault on standard error as it comes.
Survey survey(std::vector<Task> tasks, const SurveySettings& settings);

}  // namespace sparsewise::cli
