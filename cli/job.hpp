// What `tune` and `measure` share: turning named matrices into an operation's problem.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/stopwatch.hpp"
#include "command.hpp"
#include "ops/operations.hpp"
#include "options.hpp"

namespace sparsewise::cli {

Argument operation_argument(std::string& operation);
Argument values_argument(std::string& form);
/// The positional argument FILES, for `io::list_corpus`.
Argument corpus_argument(std::vector<std::string>& sources, bool required);

/// The items of a list that may be given as several words, with commas, or both.
std::vector<std::string> split_at_commas(const std::vector<std::string>& words);

/// Says why if that is a GPU and none can be used, which is better known before any file is read.
void require_device(Device device);

/// What becomes of a file's values before they are timed.
struct ValueChoice {
  bool single_precision = false;
  std::string form = "stored";  ///< One of `value_forms()`.

  [[nodiscard]] bool makes_complex() const { return form != "stored"; }
};

/// A problem, and the matrices that it refers to.
class Job {
 public:
  Job(const Operation& operation, std::span<const std::string> sources, const ValueChoice& values,
      const Options& options);

  [[nodiscard]] planner::Problem& problem() const { return *problem_; }
  [[nodiscard]] const AnyView& first_matrix() const { return views_.front(); }
  /// Runs from where a library user's planning would begin.
  [[nodiscard]] const Stopwatch& planning() const { return planning_; }

 private:
  std::vector<std::shared_ptr<const void>> matrices_;
  std::vector<AnyView> views_;
  Stopwatch planning_;
  std::unique_ptr<planner::Problem> problem_;
};

}  // namespace sparsewise::cli
