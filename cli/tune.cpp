#include <sstream>

#include "base/text.hpp"
#include "blocks.hpp"
#include "command.hpp"
#include "job.hpp"
#include "plan/measure.hpp"
#include "plan/planner.hpp"
#include "solve_report.hpp"

namespace sparsewise::cli {
namespace {

Json report_json(const Report& report) {
  Json candidates = Json::array();
  for (const Report::Candidate& candidate : report.candidates) {
    candidates.push_back({{"kernel", candidate.kernel},
                          {"threads", candidate.threads},
                          {"predicted", cost_json(candidate.predicted)},
                          {"measured", cost_json(candidate.measured)},
                          {"declined", candidate.declined.empty() ? Json() : Json(candidate.declined)}});
  }
  return {{"kernel", report.kernel},
          {"threads", report.threads},
          {"instruction_set", report.instruction_set},
          {"reason", report.reason},
          {"planning_seconds", report.planning_seconds},
          {"break_even_calls", report.break_even_calls ? Json(*report.break_even_calls) : Json()},
          {"bytes", report.bytes},
          {"candidates", candidates}};
}

class Tune : public Command {
 public:
  Usage usage() override {
    return {
        .name = "tune",
        .summary = "Choose the fastest kernel for a matrix, say why, and measure the gain",
        .example = "sparsewise tune bcsstk17.mtx.gz --calls 1000",
        .arguments = {
            {.names = "FILE",
             .target = &files_,
             .help = "A matrix file or generate:RECIPE; two where the operation takes two",
             .required = true},
            operation_argument(operation_),
            option_argument("expected_calls", options_),
            option_argument("effort", options_),
            option_argument("kernel", options_),
            option_argument("threads", options_),
            option_argument("device", options_),
            {.names = "--precision", .target = &precision_, .help = "Of the values", .choices = {"double", "float"}},
            values_argument(form_),
            blocks_.columns_argument("0 takes eight"),
            blocks_.order_argument(),
            option_argument("model", options_),
            option_argument("saved_choices", options_),
            option_argument("memory_limit", options_),
            option_argument("reproducible", options_)}};
  }

  Output run() override {
    blocks_.check(operation_);
    require_device(options_.device);
    const Job job(find_operation(operation_, options_.device), files_, {precision_ == "float", form_}, options_);
    blocks_.apply_to(job);
    planner::Choice choice = planner::choose(job.problem(), options_, job.planning());
    const planner::Gain gain = planner::measure_gain(job.problem(), *choice.plan, options_);
    // Both times are known now, so the estimate gives way to them.
    choice.report.break_even_calls =
        planner::break_even_calls(choice.report.planning_seconds, gain.plain_seconds, gain.seconds);

    const auto [rows, cols, nonzeros] =
        std::visit([](const auto& a) { return std::tuple(a.rows, a.cols, a.values.size()); }, job.first_matrix());
    const double speedup = gain.plain_seconds / gain.seconds;
    Json json{{"file", files_[0]},
              {"operation", operation_},
              {"rows", rows},
              {"cols", cols},
              {"nonzeros", nonzeros},
              {"expected_calls", options_.expected_calls},
              {"apply_seconds", gain.seconds},
              {"plain_kernel", gain.plain.kernel},
              {"plain_threads", gain.plain.threads},
              {"plain_seconds", gain.plain_seconds},
              {"speedup", speedup}};
    json.update(report_json(choice.report));
    std::ostringstream text;
    text << concat("matrix:    ", files_[0], ", ", rows, " x ", cols, ", ", nonzeros, " nonzeros\n") << choice.report
         << concat("speed-up:  ", fixed(speedup, 2), "x, measured: ", seconds_text(gain.seconds), " a call against ",
                   seconds_text(gain.plain_seconds), " for the plain kernel, ", gain.plain.kernel, ", on ",
                   gain.plain.threads, gain.plain.threads == 1 ? " thread" : " threads");
    return {json, text.str()};
  }

 private:
  std::vector<std::string> files_;
  std::string operation_ = "spmv";
  std::string precision_ = "double";
  std::string form_ = "stored";
  BlockChoice blocks_;
  Options options_;
};

}  // namespace

std::unique_ptr<Command> tune_command() { return std::make_unique<Tune>(); }

}  // namespace sparsewise::cli
