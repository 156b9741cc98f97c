#include <fmt/format.h>

#include <cmath>
#include <filesystem>

#include "base/text.hpp"
#include "command.hpp"
#include "progress.hpp"
#include "tables.hpp"
#include "tables/table_ranking.hpp"

namespace sparsewise::cli {
namespace {

class Rank : public Command {
 public:
  Usage usage() override {
    return {
        .name = "rank",
        .summary = "Rank a table's columns by their correlation with a target",
        .example = "sparsewise rank houses.csv --target price --top 10 -o reduced.csv",
        .arguments = {
            {.names = "TABLE",
             .target = &table_,
             .help = "A CSV file with a header",
             .required = true,
             .role = Role::input},
            {.names = "--target",
             .target = &target_,
             .help = "The column to correlate with: numbers or classes",
             .required = true},
            {.names = "--measure",
             .target = &measure_,
             .help = "auto: the correlation ratio for three classes or more, be they text or codes",
             .choices = {"auto", "pearson", "correlation_ratio"}},
            {.names = "--top", .target = &top_, .help = "Keep this many columns; 0 is all", .least = 0},
            {.names = "--threshold",
             .target = &threshold_,
             .help = "Keep the columns whose absolute correlation is at least this",
             .least = 0},
            {.names = "--mrmr", .target = &mrmr_, .help = "Fill --top with columns that also differ from one another"},
            {.names = "-o,--output",
             .target = &output_,
             .help = "Write those columns and the target",
             .role = Role::output}}};
  }

  Output run() override {
    if (top_ > 0 && threshold_ > 0) throw UsageError("give --top or --threshold, not both");
    if (mrmr_ && top_ == 0) throw UsageError("--mrmr needs --top, the number of columns to choose");
    if (threshold_ > 1) throw UsageError("--threshold must be between 0 and 1");
    if (!output_.empty() && std::filesystem::is_other(table_)) {
      throw UsageError("--output reads the table twice, so it must be a file and not a pipe");
    }
    ProgressBar bar("reading");
    const io::TableRanking ranking = io::rank_table(table_, settings(), [&](double done) { bar.update(done, table_); });
    for (const std::string& note : notes_on(ranking.skipped, ranking.notes)) bar.message(note);
    if (!output_.empty()) {
      io::write_reduced_table(table_, ranking, output_, [&](double done) { bar.update(done, output_); });
    }
    return {json_of(ranking), output_ == "/dev/stdout" ? "" : text_of(ranking)};
  }

 private:
  [[nodiscard]] io::RankingSettings settings() const {
    io::RankingSettings settings{
        .target = target_, .top = static_cast<std::size_t>(top_), .threshold = threshold_, .mrmr = mrmr_};
    if (measure_ != "auto") {
      settings.measure = measure_ == "pearson" ? io::Measure::pearson : io::Measure::correlation_ratio;
    }
    return settings;
  }

  [[nodiscard]] Json json_of(const io::TableRanking& ranking) const {
    Json columns = Json::array();
    for (const auto& [index, name, correlation, redundancy] : ranking.columns) {
      columns.push_back({{"name", name}, {"r", correlation.r}, {"pairs", correlation.pairs}});
      if (mrmr_) columns.back()["redundancy"] = redundancy;
    }
    return {{"target", ranking.target},
            {"measure", ranking.measure == io::Measure::pearson ? "pearson" : "correlation_ratio"},
            {"classes", ranking.classes},
            {"rows", ranking.rows},
            {"columns", columns},
            {"skipped", json_of_skipped(ranking.skipped)},
            {"file", output_.empty() ? Json() : Json(output_)}};
  }

  [[nodiscard]] std::string heading_of(const io::TableRanking& ranking) const {
    std::string text = concat(ranking.columns.size(), " of ", ranking.ranked, " columns, over ", ranking.rows,
                              " rows, against ", printable(ranking.target));
    if (ranking.measure == io::Measure::correlation_ratio) {
      text += concat(" (", ranking.classes.size(), " classes), by the correlation ratio");
    } else if (ranking.classes.empty()) {
      text += ", by Pearson's r";
    } else {
      text +=
          concat(" (", printable(ranking.classes[0]), " = 0, ", printable(ranking.classes[1]), " = 1), by Pearson's r");
    }
    return text + (mrmr_ ? " less redundancy (mRMR)\n" : "\n");
  }

  [[nodiscard]] std::string text_of(const io::TableRanking& ranking) const {
    const bool is_signed = ranking.measure == io::Measure::pearson;
    const auto if_mrmr = [&](const std::string& cell) { return mrmr_ ? fmt::format("  {:>10}", cell) : ""; };
    constexpr std::string_view row = "{:>6}  {:>9}{}  {:>9}  {}\n";
    std::string text = heading_of(ranking);
    text += fmt::format(row, "rank", is_signed ? "r" : "ratio", if_mrmr("redundancy"), "pairs", "column");
    int place = 0;
    for (const auto& [index, name, correlation, redundancy] : ranking.columns) {
      const std::string r = is_signed ? fmt::format("{:+.6f}", correlation.r) : fixed(correlation.r, 6);
      text += fmt::format(row, ++place, std::isnan(correlation.r) ? "undefined" : r, if_mrmr(fixed(redundancy, 6)),
                          correlation.pairs, printable(name));
    }
    return output_.empty() ? text : concat(text, "wrote ", output_);
  }

  std::string table_;
  std::string target_;
  std::string measure_ = "auto";
  bool mrmr_ = false;
  std::int64_t top_ = 0;
  double threshold_ = 0;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> rank_command() { return std::make_unique<Rank>(); }

}  // namespace sparsewise::cli
