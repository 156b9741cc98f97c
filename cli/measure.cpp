#include <sparsewise/error.hpp>

#include "base/text.hpp"
#include "command.hpp"
#include "job.hpp"
#include "shard.hpp"
#include "survey.hpp"

namespace sparsewise::cli {
namespace {

Json faults_json(const std::vector<Survey::Fault>& faults) {
  Json json = Json::array();
  for (const auto& [matrix, error] : faults) json.push_back({{"matrix", matrix}, {"error", error}});
  return json;
}

class Measure : public Command {
 public:
  Usage usage() override {
    return {
        .name = "measure",
        .summary = "Time every kernel on some matrices, and write the timing table",
        .example = "sparsewise measure matrices/ generate:mesh:rows=1e5 -o timings.csv",
        .arguments =
            {corpus_argument(sources_, true),
             {.names = "-o,--output",
              .target = &settings_.table,
              .help = "The table to write, or to resume",
              .role = Role::log},
             operation_argument(settings_.operation),
             {.names = "--kernels", .target = &settings_.kernels, .help = "Time only these"},
             option_argument("threads", settings_.options),
             option_argument("device", settings_.options),
             {.names = "--precision",
              .target = &precision_,
              .help = "Of the values",
              .choices = {"double", "float", "both"}},
             values_argument(form_),
             settings_.blocks.columns_argument("0 draws a width for each matrix, as is done with the order"),
             settings_.blocks.order_argument(),
             {.names = "--turns", .target = &settings_.turns, .help = "For each kernel; its best counts", .least = 1},
             {.names = "--time-limit",
              .target = &settings_.time_limit,
              .help = "Seconds in which a kernel must be built, checked and timed",
              .least = 0.05},
             {.names = "--shard", .target = &shard_, .help = "I/N: only this share; Slurm and MPI set it themselves"},
             {.names = "--restart", .target = &settings_.restart, .help = "Replace the table instead"}},
        .notes =
            "An index.csv beside the matrices, with the columns name and family, groups related ones.\n"
            "A matrix that cannot be read or used is reported and skipped. Run nothing else meanwhile.\n"
            "Each row is saved as it is measured, and the same command carries on after an interruption."};
  }

  Output run() override {
    settings_.kernels = split_at_commas(settings_.kernels);
    const Shard shard = Shard::from(shard_);
    settings_.table = shard.file_for(settings_.table);
    const std::vector<io::CorpusEntry> corpus = io::list_corpus(sources_);
    std::vector<io::CorpusEntry> own;
    for (std::size_t k = 0; k < corpus.size(); ++k) {
      if (shard.has(k)) own.push_back(corpus[k]);
    }
    if (own.empty() && !corpus.empty()) return {{{"file", nullptr}, {"rows", 0}}, "no matrix falls to this shard"};
    const std::vector<Task> tasks = tasks_of(own, precision_, form_);
    settings_.complex = ValueChoice{.form = form_}.makes_complex();
    const Survey result = survey(tasks, settings_);
    // One shard's bad luck must not fail the others' job.
    if (result.skipped.size() == tasks.size() && own.size() == corpus.size()) {
      throw Error(ErrorCode::invalid_file, "no matrix could be measured");
    }
    Output output{{{"file", settings_.table},
                   {"rows", result.rows},
                   {"resumed", result.resumed},
                   {"skipped", faults_json(result.skipped)},
                   {"stopped", faults_json(result.stopped)}},
                  concat("wrote ", settings_.table, ": ", result.rows, " rows, ", result.skipped.size(), " skipped")};
    if (settings_.table == "/dev/stdout") output.text.clear();  // It would read as one more row.
    return output;
  }

 private:
  std::vector<std::string> sources_;
  std::string precision_ = "double";
  std::string form_ = "stored";
  std::string shard_;
  SurveySettings settings_;
};

}  // namespace

std::unique_ptr<Command> measure_command() { return std::make_unique<Measure>(); }

}  // namespace sparsewise::cli
