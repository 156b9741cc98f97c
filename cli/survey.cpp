#include "survey.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "job.hpp"
#include "plan/measure.hpp"
#include "progress.hpp"
#include "quiet.hpp"
#include "tables/timing_log.hpp"
#include "tables/timing_table.hpp"
#include "worker.hpp"

namespace sparsewise::cli {
namespace {

// The steps that are no kernel's turn.
constexpr std::string_view preparing = "reading it";
constexpr std::string_view first_turn = "the plain kernel";

// A process that has touched a GPU cannot hand it on to its children, so one of those finds out what it is.
io::TimingLog open_log(const Operation& operation, const SurveySettings& settings) {
  const auto probe = [&](Worker& worker) {
    try {
      const Job job(operation, std::vector<std::string>{"generate:stencil2d:rows=4"},
                    {.form = settings.complex ? "complex" : "stored"}, settings.options);
      const planner::Outline outline = job.problem().outline();
      for (const std::string& kernel : settings.kernels) planner::list_candidates(outline, {.kernel = kernel});
      const Machine machine = planner::machine_of(outline, settings.options);
      worker.send(
          {std::string(outline.operation), machine.processor, machine.instruction_set, to_text(machine.threads)});
    } catch (const std::exception& fault) {
      worker.send({fault.what()});
    }
  };
  std::vector<std::string> facts{"the measuring process ended before it began"};
  supervise(
      probe, [&](const auto& parts) { facts = parts; }, [] { return true; });
  if (facts.size() == 1) throw Error(ErrorCode::unsupported, facts[0]);
  return {settings.table, facts[0], {facts[1], facts[2], std::stoi(facts[3])}, settings.restart};
}

class Surveyor {
 public:
  Surveyor(const std::vector<Task>& tasks, const SurveySettings& settings)
      : settings_(settings),
        operation_(find_operation(settings.operation, settings.options.device)),
        log_(open_log(operation_, settings)),
        bar_("measuring " + settings.operation) {
    for (const Task& task : tasks) {
      if (!log_.has(task.name())) tasks_.push_back(&task);
    }
    result_.resumed = tasks.size() - tasks_.size();
  }

  Survey run() {
    if (result_.resumed > 0) bar_.message(concat("resuming: ", result_.resumed, " rows are measured already"));
    while (next_ < tasks_.size() && go_on()) {
      const std::optional<Casualty> casualty = supervise(
          [&](Worker& worker) { work(worker); }, [&](const auto& parts) { receive(parts); }, [&] { return go_on(); });
      if (casualty && next_ < tasks_.size()) recover(*casualty);
    }
    result_.rows = log_.rows();
    return result_;
  }

 private:
  // In the child. One process serves matrix after matrix, since new threads take a while to settle on their cores.
  void work(Worker& worker) {
    bool was_quiet = is_quiet();
    for (; next_ < tasks_.size(); ++next_, left_out_.clear()) {
      try {
        worker.begin(preparing, HUGE_VAL);
        planner::TimingTable table = measure(*tasks_[next_], worker);
        worker.begin(preparing, HUGE_VAL);
        const bool quiet_before = std::exchange(was_quiet, is_quiet());
        if (!quiet_before || !was_quiet) table.rows[0].matrix += busy_suffix;
        worker.send({io::heading_text(table), io::row_text(table.rows[0]), table.rows[0].matrix});
      } catch (const std::exception& fault) {
        worker.begin(preparing, HUGE_VAL);
        worker.send({fault.what()});
      }
    }
  }

  planner::TimingTable measure(const Task& task, Worker& worker) const {
    const Job job(operation_, {&task.entry.source, 1}, task.values, settings_.options);
    const bool is_complex =
        std::visit([]<class T, class I>(const CsrView<T, I>&) { return ComplexScalar<T>; }, job.first_matrix());
    if (is_complex && !settings_.complex && operation_.name != block_product) {
      throw Error(ErrorCode::unsupported, "complex values have a table of their own, which --values complex makes");
    }
    settings_.blocks.draw_for(job, task.name());
    bool is_first = true;
    planner::TimingTable table = planner::measure_row(
        job.problem(), settings_.options,
        [&](const planner::Candidate& candidate) {
          if (left_out_.contains(candidate.column) || !is_wanted(candidate.kernel)) return false;
          worker.begin(std::exchange(is_first, false) ? first_turn : candidate.column, settings_.time_limit);
          return true;
        },
        settings_.turns);
    table.rows[0].matrix = task.name();
    table.rows[0].family = task.entry.family;
    return settings_.kernels.empty() ? table : planner::with_candidates(std::move(table), settings_.kernels);
  }

  [[nodiscard]] bool is_quiet() const {
    return !settings_.marks_busy_rows || machine_is_quiet(planner::checked_threads(settings_.options));
  }

  [[nodiscard]] bool is_wanted(const std::string& kernel) const {
    return settings_.kernels.empty() || std::ranges::count(settings_.kernels, kernel) > 0;
  }

  void receive(const std::vector<std::string>& parts) {
    if (parts.size() == 1) return skip(parts[0]);
    if (!log_.has(parts[2])) log_.append(parts[0], parts[1]);
    advance();
  }

  // The first turn also computes the reference answer. If that is too slow, so will every kernel's be.
  void recover(const Casualty& casualty) {
    if (casualty.step.empty() || casualty.step == preparing || casualty.step == first_turn) {
      return skip(concat(casualty.step, " ", casualty.cause));
    }
    left_out_.insert(casualty.step);
    const Survey::Fault& fault = result_.stopped.emplace_back(
        Survey::Fault{tasks_[next_]->name(), concat("the kernel ", casualty.step, " ", casualty.cause)});
    bar_.message(concat(fault.matrix, ": ", fault.error, ", and is left out"));
  }

  void skip(const std::string& error) {
    result_.skipped.push_back({tasks_[next_]->name(), error});
    bar_.message(concat("skipped ", tasks_[next_]->name(), ": ", error));
    advance();
  }

  void advance() {
    ++next_;
    left_out_.clear();
  }

  bool go_on() {
    // Drawing takes the terminal's time from the kernels, so it is done once for a matrix.
    if (next_ < tasks_.size() && std::exchange(drawn_, next_) != next_) {
      const double done = static_cast<double>(next_) / static_cast<double>(tasks_.size());
      bar_.update(std::max(done, clock_.seconds() / settings_.seconds), tasks_[next_]->name());
    }
    return clock_.seconds() < settings_.seconds;
  }

  const SurveySettings& settings_;
  const Operation& operation_;
  io::TimingLog log_;
  ProgressBar bar_;
  Stopwatch clock_;
  std::vector<const Task*> tasks_;
  std::size_t next_ = 0;
  std::size_t drawn_ = 0;
  std::set<std::string> left_out_;  // Of the next task.
  Survey result_;
};

}  // namespace

std::string Task::name() const {
  return concat(entry.name, suffix, values.form == "complex" ? io::no_phases_suffix : "",
                values.single_precision ? io::float_suffix : "");
}

std::vector<Task> tasks_of(const std::vector<io::CorpusEntry>& corpus, const std::string& precision,
                           const std::string& form) {
  std::vector<Task> tasks;
  for (const io::CorpusEntry& entry : corpus) {
    if (precision != "float") tasks.push_back({entry, {false, form}});
    if (precision != "double") tasks.push_back({entry, {true, form}});
  }
  return tasks;
}

Survey survey(std::vector<Task> tasks, const SurveySettings& settings) {
  settings.blocks.check(settings.operation);
  if (settings.operation == block_product) {
    for (Task& task : tasks) task.suffix = settings.blocks.suffix() + (task.values.makes_complex() ? " (complex)" : "");
  }
  planner::checked_threads(settings.options);
  return Surveyor(tasks, settings).run();
}

}  // namespace sparsewise::cli
