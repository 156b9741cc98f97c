#include "tables/table_ranking.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/text.hpp"
#include "io/sink.hpp"
#include "pearson/class_codes.hpp"
#include "pearson/mrmr.hpp"
#include "pearson/ratio.hpp"
#include "tables/class_names.hpp"
#include "tables/spool.hpp"

namespace sparsewise::io {
namespace {

constexpr std::size_t batch_cells = 1 << 18;
// A batch of fewer rows would spend its time merging moments.
constexpr std::size_t least_batch_rows = 16;
// Each class takes memory for every column, so a target of names must not get far.
constexpr std::int64_t most_classes = 10000;
// A perfect correlation may come out a little under 1.
constexpr double rounding = 1e-12;

// Reads the target both as numbers and as labels, for as long as either measure may turn out to be the one.
class Target {
 public:
  Target(DataTable& table, const RankingSettings& settings)
      : column(table.column(settings.target)), table_(table), asked_(settings.measure) {}

  void read() {
    const auto [number, label] = value();
    numbers.push_back(number);
    labels.push_back(label);
    if (std::isnan(number)) return;
    ++known_;
    least_ = std::min(least_, number);
    most_ = std::max(most_, number);
    classes_ = std::max<std::int64_t>(classes_, label + 1);
    if (classes_ > most_classes) table_.refuse(concat("the target has more than ", most_classes, " classes"));
  }

  [[nodiscard]] bool may_be(Measure measure) const {
    if (asked_) return measure == asked_;
    return measure == Measure::pearson ? !is_text_ || classes_ <= 2 : codes_.may_be_codes();
  }

  // Sets what the ranking says of the target. Returns the sign for Pearson's r, which must not follow the rows' order.
  double describe(TableRanking& ranking) const {
    ranking.target = table_.names()[column];
    const std::string subject = concat("the target \"", ranking.target, "\"");
    if (least_ >= most_) table_.refuse_file(subject + " does not vary, so nothing correlates with it");
    const bool has_classes = is_text_ ? classes_ > 2 : codes_.are_codes();
    ranking.measure = asked_.value_or(has_classes ? Measure::correlation_ratio : Measure::pearson);
    ranking.classes = names_.names();
    std::ranges::copy(names_.notes(), std::back_inserter(ranking.notes));
    const bool in_order = std::ranges::is_sorted(ranking.classes);
    std::ranges::sort(ranking.classes);
    if (ranking.measure == Measure::pearson) return in_order ? 1 : -1;
    if (learn::are_too_many_classes(classes_, known_)) {
      table_.refuse_file(concat(subject, " has ", classes_, " different values in ", known_,
                                " rows, so it holds measurements or names, not classes"));
    }
    for (const double code : codes_.values()) {
      ranking.classes.push_back(code == std::floor(code) ? fixed(code + 0.0, 0) : to_text(code));
    }
    if (!asked_ && !is_text_) {
      ranking.notes.push_back(concat("took the ", classes_, " whole numbers of ", subject,
                                     " for classes; for a count or a rating, give --measure pearson"));
    }
    return 1;
  }

  const std::size_t column;
  // Of the current batch.
  std::vector<double> numbers;
  std::vector<int> labels;

 private:
  std::pair<double, int> value() {
    const std::string label = table_.label(column);
    if (label.empty()) return {std::nan(""), -1};
    const std::optional<double> number = table_.number(column);
    if (!is_text_ && number && (numeric_ || !std::isnan(*number))) {
      numeric_ = true;
      return {*number, may_be(Measure::correlation_ratio) ? codes_.add(*number) : -1};
    }
    if (numeric_) table_.refuse(concat("the target has numbers, but also ", table_.quoted(column)));
    is_text_ = true;
    const int found = static_cast<int>(names_.add(label));
    if (found == 2 && asked_ == Measure::pearson) {
      const std::vector<std::string> names = names_.names();
      table_.refuse(concat("for Pearson's r a text target must have two classes, but \"", label, "\" follows \"",
                           names[0], "\" and \"", names[1], "\""));
    }
    return {found, found};
  }

  DataTable& table_;
  std::optional<Measure> asked_;
  bool numeric_ = table_.is_numeric(column);
  bool is_text_ = false;
  ClassNames names_;
  learn::ClassCodes codes_;
  std::int64_t classes_ = 0;
  std::int64_t known_ = 0;
  double least_ = HUGE_VAL;
  double most_ = -HUGE_VAL;
};

std::size_t batch_rows(std::size_t width) { return std::max(batch_cells / width, least_batch_rows); }

// Reads the table through, and gives the measure for each of its columns. Parsing takes nearly all of the time, so
// one thread sums.
std::vector<learn::Correlation> measure_columns(DataTable& table, Target& target, std::optional<Spool>& spool,
                                                TableRanking& ranking, const std::function<void(double)>& progress) {
  const std::int64_t width = std::ssize(table.names());
  learn::PearsonStream pearson(width, 1);
  learn::RatioStream ratio(width);
  std::vector<double> cells;
  for (bool more = true; more;) {
    cells.clear();
    target.numbers.clear();
    target.labels.clear();
    while (target.labels.size() < batch_rows(width) && (more = table.next())) {
      target.read();
      table.append_numbers(target.column, cells);
    }
    const learn::DenseView<double> batch{cells.data(), std::ssize(target.labels), width};
    if (target.may_be(Measure::pearson)) pearson.add(batch, target.numbers);
    if (target.may_be(Measure::correlation_ratio)) ratio.add(batch, target.labels);
    if (spool) spool->append(cells);
    ranking.rows += batch.rows;
    progress(table.share_read());
  }
  if (ranking.rows == 0) table.refuse_file("the table has no rows");
  ranking.notes = table.notes();
  const double sign = target.describe(ranking);
  std::vector<learn::Correlation> all =
      ranking.measure == Measure::pearson ? pearson.correlations() : ratio.correlations();
  for (learn::Correlation& each : all) each.r = sign * each.r + 0.0;
  return all;
}

std::vector<learn::Correlation> correlate_with(Spool& spool, std::int64_t width, std::int64_t column) {
  learn::PearsonStream stream(width, 1);
  std::vector<double> chosen;
  spool.replay(batch_rows(width) * width, [&](std::span<const double> cells) {
    const learn::DenseView<double> batch{cells.data(), std::ssize(cells) / width, width};
    chosen.resize(batch.rows);
    for (std::int64_t row = 0; row < batch.rows; ++row) chosen[row] = batch(row, column);
    stream.add(batch, chosen);
  });
  return stream.correlations();
}

}  // namespace

TableRanking rank_table(const std::filesystem::path& path, const RankingSettings& settings,
                        const std::function<void(double)>& progress) {
  DataTable table(path, settings.target);
  Target target(table, settings);
  std::optional<Spool> spool;
  if (settings.mrmr) spool.emplace();
  TableRanking ranking;
  const std::vector<learn::Correlation> all = measure_columns(table, target, spool, ranking, progress);
  std::vector<std::size_t> candidates = table.numeric_columns(target.column);
  ranking.skipped = table.skipped_columns(target.column);
  ranking.ranked = candidates.size();
  std::erase_if(candidates, [&](std::size_t column) {
    return settings.threshold > 0 && !(std::abs(all[column].r) >= settings.threshold - rounding);
  });
  const std::size_t count = settings.top > 0 ? std::min(settings.top, candidates.size()) : candidates.size();
  if (!spool) {
    for (const std::size_t column : learn::rank(all)) {
      if (ranking.columns.size() == count || !std::ranges::binary_search(candidates, column)) continue;
      ranking.columns.push_back({column, table.names()[column], all[column]});
    }
    return ranking;
  }
  std::vector<double> relevance(all.size(), std::nan(""));
  for (const std::size_t column : candidates) relevance[column] = all[column].r;
  double passes = 0;
  const auto correlate = [&](std::size_t column) {
    progress(++passes / count);
    return correlate_with(*spool, std::ssize(all), static_cast<std::int64_t>(column));
  };
  for (const auto& [column, redundancy] : learn::select_mrmr(relevance, count, correlate)) {
    ranking.columns.push_back({column, table.names()[column], all[column], redundancy});
  }
  return ranking;
}

void write_reduced_table(const std::filesystem::path& from, const TableRanking& ranking,
                         const std::filesystem::path& to, const std::function<void(double)>& progress) {
  DataTable table(from, ranking.target);
  std::vector<std::size_t> kept{table.column(ranking.target)};
  for (const TableRanking::Column& column : ranking.columns) kept.push_back(column.index);
  std::ranges::sort(kept);
  Sink sink(to);
  std::string line;
  const auto write_row = [&](const auto& cell_of) {
    line.clear();
    for (const std::size_t column : kept) {
      line += csv_cell(cell_of(column), table.head().delimiter);
      line += column == kept.back() ? '\n' : table.head().delimiter;
    }
    sink.write(line);
  };
  write_row([&](std::size_t column) { return table.names().at(column); });
  for (std::int64_t row = 0; table.next(); ++row) {
    write_row([&](std::size_t column) { return table.text(column); });
    if (row % 256 == 0) progress(table.share_read());
  }
  sink.commit();
}

}  // namespace sparsewise::io
