#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "base/atomic_file.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "base/user.hpp"
#include "evaluation.hpp"
#include "job.hpp"
#include "ops/models.hpp"
#include "plan/candidate.hpp"
#include "survey.hpp"
#include "tables/folder.hpp"
#include "tables/timing_table.hpp"
#include "training.hpp"

namespace sparsewise::cli {
namespace {

namespace fs = std::filesystem;

struct Kind {
  std::string_view recipe;
  double row_length;
};

constexpr std::array kinds{
    Kind{"stencil2d:points=5,coefficients=constant", 5},
    Kind{"mesh:dimensions=3", 15},
    Kind{"powerlaw:degree=6", 7},
    Kind{"fem:unknowns=3", 70},
    Kind{"random:degree=4", 4},
    Kind{"banded:bandwidth=12,fill=0.6,symmetric=no", 15},
    Kind{"stencil3d:points=7,coefficients=varying", 7},
    Kind{"mesh:dimensions=2,symmetric=no", 7},
    Kind{"powerlaw:degree=24,exponent=2.1,symmetric=no", 25},
    Kind{"fem:unknowns=2,symmetric=no", 48},
    Kind{"random:degree=30,spread=0.9", 30},
    Kind{"banded:bandwidth=2", 5},
    Kind{"stencil3d:points=27,coefficients=varying,symmetric=no", 25},
    Kind{"mesh:dimensions=2,unknowns=5", 35},
    Kind{"mesh:dimensions=3,unknowns=4,symmetric=no", 58},
};
// Real matrices are less regular than generated ones, and these bring some of that in.
constexpr std::array<std::string_view, 4> roughenings{"", "thin", "", "shuffle"};
constexpr int most_generated = 20'000;
constexpr double fewest_nonzeros = 2e3;

constexpr double measuring_share = 0.9;
// With fewer, each of the five folds would be judged on a handful of matrices.
constexpr std::size_t fewest_rows = 40;
// A gain counts only if it is this many standard errors, since a lucky one would slow every later plan.
constexpr double least_standard_errors = 2;

// Every stretch of the list has all kinds and sizes, so that it can be cut off anywhere.
std::vector<std::string> generated_sources(const std::string& operation) {
  const double most_nonzeros = operation == "spgemm" || operation == "solve" ? 2e5 : 4e6;
  std::vector<std::string> sources;
  Random random(1);
  for (int k = 0; k < most_generated; ++k) {
    const Kind& kind = kinds[k % kinds.size()];
    // With no diagonal these are mostly singular, and their factors are dense.
    if (operation == "solve" && kind.recipe.starts_with("random")) continue;
    const double nonzeros = fewest_nonzeros * std::pow(most_nonzeros / fewest_nonzeros, random.uniform());
    const std::string source =
        concat("generate:", kind.recipe, ",rows=", std::llround(30 + nonzeros / kind.row_length), ",seed=", k);
    const std::string_view roughening = roughenings[k % roughenings.size()];
    sources.push_back(roughening.empty() ? source : io::derived_source(roughening, k, source));
  }
  return sources;
}

// The name of an operation's table and model.
std::string model_name(const std::string& operation, bool complex) {
  return complex && operation != block_product ? "complex_" + operation : operation;
}

std::vector<std::string> modelled_operations(bool complex = false) {
  std::vector<std::string> names = operation_names();
  std::erase_if(names, [&](const std::string& name) { return models::find(model_name(name, complex)) == nullptr; });
  return names;
}

// Whether `picks` come closer to the best speed than `others`, on the same matrices, by more than chance explains.
bool is_surely_better(const std::vector<learn::Pick>& picks, const std::vector<learn::Pick>& others) {
  if (picks.size() < 2) return false;
  double sum = 0;
  double squares = 0;
  for (std::size_t k = 0; k < picks.size(); ++k) {
    const double gain = 1 / picks[k].slowdown() - 1 / others[k].slowdown();
    sum += gain;
    squares += gain * gain;
  }
  const auto count = static_cast<double>(picks.size());
  const double variance = std::max(squares - sum * sum / count, 0.0) / (count - 1);
  return sum / count > least_standard_errors * std::sqrt(variance / count);
}

// The rows of one operation that were timed on a quiet machine, and what they show.
struct Calibration {
  std::string operation;
  fs::path file;
  planner::TimingTable table{};
  std::size_t busy_rows = 0;
  double built_in = 0;
  double calibrated = 0;
  std::string model{};  // The file's contents, if it has earned its place.
};

class Calibrate : public Command {
 public:
  Usage usage() override {
    return {
        .name = "calibrate",
        .summary = "Adapt the built-in models to this machine, and install those that choose better",
        .example = "sparsewise calibrate --minutes 5 my-matrices/",
        .arguments =
            {corpus_argument(sources_, false),
             {.names = "--minutes", .target = &minutes_, .help = "For all operations together", .least = 0},
             {.names = "--op", .target = &operation_, .help = "Only this one", .choices = modelled_operations()},
             values_argument(form_),
             option_argument("threads", options_),
             calls_argument(calls_),
             {.names = "--restart", .target = &restart_, .help = "Forget the timings of earlier runs"}},
        .notes =
            "Generated matrices take turns with yours. Run nothing else meanwhile: times from a busy machine are not "
            "used.\n"
            "Timings are kept, so a further run adds to them. Delete a model's file to go back to the built-in one."};
  }

  Output run() override {
    if (config_folder().empty() || cache_folder().empty()) throw UsageError("HOME is not set, so no model can be kept");
    std::vector<std::string> operations = modelled_operations(is_complex());
    std::erase_if(operations, [&](const std::string& name) { return !operation_.empty() && name != operation_; });
    if (operations.empty()) throw UsageError(concat(operation_, " has no model for complex values"));
    const std::vector<io::CorpusEntry> own = io::list_corpus(sources_);
    // All that can fail for want of evidence comes first, so that a run that fails has installed nothing.
    std::vector<Calibration> calibrations;
    for (const std::string& operation : operations) {
      const Machine machine = this_machine(planner::checked_threads(options_));
      measure(calibrations.emplace_back(
                  Calibration{operation, planner::calibrated_model_file(model_name(operation, is_complex()), machine)}),
              own, 60 * minutes_ / std::ssize(operations));
    }
    for (Calibration& calibration : calibrations) adapt(calibration);
    Output output;
    for (const Calibration& calibration : calibrations) install(calibration, output);
    return output;
  }

 private:
  [[nodiscard]] bool is_complex() const { return ValueChoice{.form = form_}.makes_complex(); }

  void measure(Calibration& calibration, const std::vector<io::CorpusEntry>& own, double seconds) const {
    const std::string& operation = calibration.operation;
    const std::vector<io::CorpusEntry> generated = io::list_corpus(generated_sources(operation));
    std::vector<Task> tasks;
    for (std::size_t k = 0; k < std::max(generated.size(), own.size()); ++k) {
      if (k < own.size()) tasks.push_back({own[k], {false, form_}});
      if (k < generated.size()) tasks.push_back({generated[k], {k % 7 == 0, form_}});
    }
    const fs::path folder = fs::path(cache_folder()) / "calibration";
    io::make_folder(folder);
    const std::string file = folder / calibration.file.filename().replace_extension(".csv");
    SurveySettings settings{.operation = operation,
                            .complex = is_complex(),
                            .options = options_,
                            .table = file,
                            .restart = restart_,
                            .seconds = measuring_share * seconds,
                            .marks_busy_rows = true};
    // A whole solve is long enough to be timed once.
    if (operation == "solve") settings.turns = 1;
    const Survey done = survey(tasks, settings);
    if (done.rows > 0) calibration.table = io::read_timing_table(file);
    auto& rows = calibration.table.rows;
    calibration.busy_rows = std::erase_if(rows, [](const auto& row) { return row.matrix.ends_with(busy_suffix); });
    if (rows.size() >= fewest_rows) return;
    const std::string busy =
        concat("; the machine was busy during ", calibration.busy_rows, " more, so stop other work or");
    throw Error(ErrorCode::io,
                concat("nothing was installed: ", operation, " needs ", fewest_rows, " timed matrices and has ",
                       rows.size(), calibration.busy_rows > 0 ? busy : ";", " allow more --minutes"));
  }

  // An earlier calibration has seen some of these rows, so only the built-in model can be judged fairly.
  void adapt(Calibration& calibration) const {
    const planner::TimingTable& table = calibration.table;
    const std::shared_ptr<const planner::Model> built_in =
        planner::load_model(table.operation, "", models::find(table.operation));
    const auto calls = static_cast<double>(calls_or_usual(calls_, table.operation));
    const planner::Rows rows = planner::timed_rows(table);
    const planner::TrainingSettings settings{.parameters = {.base = built_in}, .calls = calls};
    const std::vector<planner::Fold> folds = planner::make_folds(rows, rows, {});
    const std::vector<planner::Verdict> verdicts =
        planner::cross_validate(table, folds, calls, [&](std::size_t) { return *built_in; });
    if (verdicts.empty()) return;
    const std::vector<learn::Pick> before = planner::picks_of(verdicts);
    const auto adapted = [&](std::size_t fold) { return planner::fit(table, folds[fold].seen, settings); };
    const std::vector<learn::Pick> after = planner::picks_of(planner::cross_validate(table, folds, calls, adapted));
    calibration.built_in = learn::score(before).performance;
    calibration.calibrated = learn::score(after).performance;
    const std::vector<planner::Baseline> baselines = planner::baselines(table, verdicts, calls);
    const double plain = std::ranges::find(baselines, 0U, &planner::Baseline::candidate)->scores.performance;
    if (!is_surely_better(after, before) || calibration.calibrated < plain) return;
    calibration.model = planner::serialize(planner::train(table, rows, settings).model);
  }

  // A file that cannot be written must not hide those that were.
  static void install(const Calibration& calibration, Output& output) {
    const auto& [operation, file, table, busy_rows, built_in, calibrated, model] = calibration;
    const bool has_earlier = planner::calibrated_model(table.operation, table.machine) != nullptr;
    std::string outcome =
        concat("not clearly better, so the ", has_earlier ? "earlier calibration" : "built-in model", " stays");
    Json installed;
    try {
      if (!model.empty()) {
        io::make_folder(file.parent_path());
        write_atomically(file, model);
        installed = file.string();
        outcome = "installed " + file.string();
      }
    } catch (const Error& fault) {
      outcome = output.failure = concat("not installed: ", fault.what());
    }
    output.json[operation] = {{"rows", table.rows.size()},
                              {"busy_rows", busy_rows},
                              {"built_in", built_in},
                              {"calibrated", calibrated},
                              {"installed", installed}};
    output.text += fmt::format(
        "{}{}: {} matrices timed{}\n  share of the best speed: {} built in, {} calibrated, on families left out\n  "
        "{}\n",
        output.text.empty() ? "" : "\n", operation, table.rows.size(),
        busy_rows > 0 ? concat(", and ", busy_rows, " left out as the machine was busy") : "", percent_text(built_in),
        percent_text(calibrated), outcome);
  }

  std::vector<std::string> sources_;
  std::string operation_;
  std::string form_ = "stored";
  double minutes_ = 5;
  std::int64_t calls_ = 0;
  bool restart_ = false;
  Options options_;
};

}  // namespace

std::unique_ptr<Command> calibrate_command() { return std::make_unique<Calibrate>(); }

}  // namespace sparsewise::cli
