// The commands that put a simulator to work on many products.
#include "base/text.hpp"
#include "job.hpp"
#include "progress.hpp"
#include "simulator_options.hpp"

namespace sparsewise::cli {
namespace {

class StudyCommand : public Command {
 protected:
  Argument sources_argument() {
    Argument argument = corpus_argument(sources_, true);
    argument.help += "; or .csv files that list pairs";
    return argument;
  }

  accel::Study study_with(ProgressBar& bar) {
    return {.most_multiplies = simulator_.most_multiplies,
            .progress = [&bar](double done) { bar.update(done); },
            .skipped =
                [this, &bar](const std::string& name, const std::string& cause) {
                  bar.message(concat("skipped ", name, ": ", cause));
                  skipped_.push_back({{"matrix", name}, {"error", cause}});
                }};
  }

  std::vector<std::string> sources_;
  SimulatorOptions simulator_;
  Json skipped_ = Json::array();
};

class Sweep : public StudyCommand {
 public:
  Usage usage() override {
    return {.name = "sweep",
            .summary = "Simulate every dataflow on many products, and write the timing table",
            .example = "sparsewise sweep matrices/ layers/pairs.csv --machine trapezoid -o dataflows.csv",
            .arguments =
                simulator_.after({sources_argument(),
                                  {.names = "-o,--output",
                                   .target = &output_,
                                   .help = "The table to write, or to resume",
                                   .role = Role::log},
                                  {.names = "--restart", .target = &restart_, .help = "Replace the table instead"}}),
            .notes = "A matrix is multiplied by its transpose. A list of pairs has the columns a, b and family."};
  }

  Output run() override {
    ProgressBar bar("simulating");
    accel::Study study = study_with(bar);
    study.restart = restart_;
    const std::int64_t rows = accel::sweep(*simulator_.make(), sources_, output_, study);
    return {{{"file", output_}, {"rows", rows}, {"skipped", skipped_}},
            concat("wrote ", output_, ": ", rows, " rows, ", skipped_.size(), " skipped")};
  }

 private:
  std::string output_ = "dataflows.csv";
  bool restart_ = false;
};

class Reinforce : public StudyCommand {
 public:
  Usage usage() override {
    const auto weight = [](const char* names, double& target) {
      return Argument{.names = names, .target = &target, .help = "Its weight in the reward", .least = 0};
    };
    return {.name = "reinforce",
            .summary = "Train an agent to choose a dataflow, with the simulator in the loop",
            .example = "sparsewise reinforce matrices/ --latency 1 --energy 0.5 -o agent.model",
            .arguments = simulator_.after(
                {sources_argument(),
                 {.names = "-o,--output", .target = &output_, .help = "The model to write", .role = Role::output},
                 weight("--latency", training_.reward.latency),
                 weight("--energy", training_.reward.energy),
                 weight("--utilization", training_.reward.utilization),
                 {.names = "--features", .target = &features_, .help = "In place of the paper's five"},
                 {.names = "--adapt", .target = &training_.base, .help = "Go on from this agent", .role = Role::input},
                 {.names = "--epochs", .target = &training_.epochs, .help = "Replays of each product", .least = 1},
                 {.names = "--seed", .target = &seed_, .help = "Of everything random", .least = 0}}),
            .notes = "Use the agent with `simulate --model`, and judge it with `evaluate TABLE --model`."};
  }

  Output run() override {
    training_.features = split_at_commas(features_);
    training_.seed = seed_;
    ProgressBar bar("learning");
    const std::int64_t runs = accel::reinforce(*simulator_.make(), sources_, output_, training_, study_with(bar));
    return {{{"file", output_}, {"simulations", runs}, {"skipped", skipped_}},
            concat("wrote ", output_, " after ", runs, " simulations")};
  }

 private:
  std::string output_ = "agent.model";
  std::vector<std::string> features_;
  std::int64_t seed_ = 0;
  accel::Training training_;
};

}  // namespace

std::unique_ptr<Command> sweep_command() { return std::make_unique<Sweep>(); }
std::unique_ptr<Command> reinforce_command() { return std::make_unique<Reinforce>(); }

}  // namespace sparsewise::cli
