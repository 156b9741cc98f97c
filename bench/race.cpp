#include "race.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <utility>

#include "base/atomic_file.hpp"
#include "base/machine.hpp"
#include "generate/phases.hpp"
#include "plan/timer.hpp"
#include "tables/csv.hpp"

namespace sparsewise::bench {
namespace {

constexpr int turns = 5;
constexpr int calls_per_turn = 6;
constexpr double seconds_per_turn = 2e-3;
constexpr double slow_call_seconds = 0.02;

void print_machine() {
  const Machine machine = this_machine(default_threads());
  fmt::print("{}, {}, {} threads; reads {:.0f} GB/s from memory and {:.0f} GB/s from 8 MB\n", machine.processor,
             machine.instruction_set, machine.threads, read_bandwidth(std::size_t{1} << 30) / 1e9,
             read_bandwidth(std::size_t{8} << 20) / 1e9);
}

Case load(const io::CorpusEntry& entry, const Arguments& arguments) {
  io::MatrixFile file = io::load_source(entry.source);
  io::give_patterns_random_values(file);
  if (arguments.has("values")) {
    file.matrix = in_value_form(std::move(file.matrix), arguments.text("values"));
    if (is_complex(file.matrix))
      return {entry, {}, file.symmetry, convert<std::complex<double>, int>(std::move(file.matrix))};
  }
  return {entry, convert<double, int>(std::move(file.matrix)), file.symmetry};
}

template <class Contender, class Time>
std::vector<double> medians_in_turns(std::span<const Contender> contenders, const Time& time) {
  std::vector<std::vector<double>> times(contenders.size());
  for (int turn = 0; turn < turns; ++turn) {
    for (std::size_t k = 0; k < contenders.size(); ++k) {
      let_threads_sleep();
      times[k].push_back(time(contenders[k]));
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& own : times) {
    std::ranges::sort(own);
    medians.push_back(own[turns / 2]);
  }
  return medians;
}

}  // namespace

Arguments::Arguments(int argc, char** argv, std::map<std::string, std::string> defaults)
    : options_(std::move(defaults)) {
  for (const std::string word : std::span(argv + 1, argv + argc)) {
    if (!word.starts_with("--")) {
      sources_.push_back(word);
      continue;
    }
    const std::size_t equals = word.find('=');
    const auto option = options_.find(word.substr(2, equals - 2));
    if (equals == std::string::npos || option == options_.end()) {
      std::string known;
      for (const auto& [name, value] : options_) known += concat(" --", name, "=", value);
      throw std::invalid_argument(concat("unknown option ", word, "; there are", known));
    }
    option->second = word.substr(equals + 1);
  }
}

int run_races(int argc, char** argv, std::map<std::string, std::string> defaults,
              const std::function<void(const Case&, const Arguments&, Results&)>& race) {
  try {
    defaults.insert({{"min-nonzeros", "20000"}, {"every", "1"}, {"csv", ""}});
    const Arguments arguments(argc, argv, std::move(defaults));
    const std::vector<io::CorpusEntry> corpus = io::list_corpus(arguments.sources());
    print_machine();
    Results results;
    for (std::size_t index = 0; index < corpus.size(); index += std::max<std::int64_t>(1, arguments.number("every"))) {
      const Case raced = load(corpus[index], arguments);
      if (std::cmp_greater_equal(raced.nonzeros(), arguments.number("min-nonzeros"))) race(raced, arguments, results);
    }
    results.print_summary();
    if (!arguments.text("csv").empty()) results.write_csv(arguments.text("csv"));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

void let_threads_sleep() { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }

std::vector<double> take_turns(std::span<const std::function<void()>> contenders) {
  return medians_in_turns(contenders, [](const std::function<void()>& call) {
    const double first = planner::time_calls(call, 1, 0);
    return first > slow_call_seconds ? first : planner::time_calls(call, calls_per_turn, seconds_per_turn);
  });
}

double race_whole_jobs(std::span<const SetUp> contenders, std::int64_t calls) {
  const std::vector<double> seconds = medians_in_turns(contenders, [&](const SetUp& set_up) {
    const auto job = [&] {
      const std::function<void()> call = set_up();
      for (std::int64_t done = 0; done < calls; ++done) call();
    };
    return planner::time_calls(job, 1, 0);
  });
  return std::ranges::min(std::span(seconds).subspan(1)) / seconds[0];
}

void Results::add(const Case& raced, const std::string& kernel, const std::vector<Figure>& figures) {
  if (!rows_.empty() && rows_[0].figures.size() != figures.size()) {
    throw std::invalid_argument("real and complex matrices have different peers; race them apart, or with --values");
  }
  if (rows_.empty()) {
    fmt::print("{:<28} {:>9} {:<12}", "matrix", "nonzeros", "kernel");
    for (const Figure& figure : figures) fmt::print(" {:>8}", figure.name);
    fmt::print("\n");
  }
  rows_.push_back({raced.entry, raced.nonzeros(), kernel, figures});
  fmt::print("{:<28} {:>9} {:<12}", raced.entry.name, raced.nonzeros(), kernel);
  for (const Figure& figure : figures)
    fmt::print(" {:>{}.3f}", figure.value, std::max<std::size_t>(8, figure.name.size()));
  fmt::print("\n");
  std::fflush(stdout);
}

void Results::print_summary() const {
  for (const bool generated : {false, true}) {
    std::vector<Row> rows = rows_;
    std::erase_if(rows, [&](const Row& row) { return row.entry.generated != generated; });
    if (rows.empty()) continue;
    fmt::print("\n{} {} matrices\n{:<22} {:>9} {:>9}  least, most\n", rows.size(), generated ? "generated" : "real", "",
               "geo. mean", "median");
    for (std::size_t k = 0; k < rows[0].figures.size(); ++k) {
      const auto value = [k](const Row& row) { return row.figures[k].value; };
      std::ranges::sort(rows, {}, value);
      double logs = 0;
      for (const Row& row : rows) logs += std::log(value(row));
      fmt::print("{:<22} {:>9.3f} {:>9.3f}  {:.3f} ({}), {:.3f} ({})\n", rows[0].figures[k].name,
                 std::exp(logs / static_cast<double>(rows.size())),
                 (value(rows[rows.size() / 2]) + value(rows[(rows.size() - 1) / 2])) / 2, value(rows.front()),
                 rows.front().entry.name, value(rows.back()), rows.back().entry.name);
    }
  }
}

void Results::write_csv(const std::string& path) const {
  if (rows_.empty()) return;
  std::string text = "matrix,generated,nonzeros,kernel";
  for (const Figure& figure : rows_[0].figures) text += "," + figure.name;
  for (const Row& row : rows_) {
    text += fmt::format("\n{},{:d},{},{}", io::csv_text(row.entry.name), row.entry.generated, row.nonzeros, row.kernel);
    for (const Figure& figure : row.figures) text += fmt::format(",{:.4g}", figure.value);
  }
  write_atomically(path, text + '\n');
}

}  // namespace sparsewise::bench
