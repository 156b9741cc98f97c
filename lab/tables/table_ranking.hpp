// Ranking the columns of a table in a file, which is streamed.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "pearson/pearson.hpp"
#include "tables/data_table.hpp"

namespace sparsewise::io {

enum class Measure { pearson, correlation_ratio };

struct RankingSettings {
  std::string target;
  /// Left empty, it is the correlation ratio for three classes or more, be they text or codes.
  std::optional<Measure> measure{};
  std::size_t top = 0;   ///< The most columns to keep; 0 is all.
  double threshold = 0;  ///< The least absolute value of one that is kept.
  bool mrmr = false;     ///< Passes over redundant columns. It keeps the table's numbers in a temporary file.
};

struct TableRanking {
  struct Column {
    std::size_t index;
    std::string name;
    learn::Correlation correlation;
    double redundancy = 0;  ///< With mRMR.
  };

  std::string target;
  Measure measure = Measure::pearson;
  std::vector<std::string> classes;  ///< Sorted. For Pearson's r, those of a text target, which count as 0 and 1.
  std::int64_t rows = 0;
  std::size_t ranked = 0;       ///< How many columns there were to choose from.
  std::vector<Column> columns;  ///< The best first.
  std::vector<Skipped> skipped;
  std::vector<std::string> notes;
};

TableRanking rank_table(const std::filesystem::path& path, const RankingSettings& settings,
                        const std::function<void(double)>& progress);

/// Writes the ranking's columns and its target, in the table's own order, with its delimiter and its digits.
void write_reduced_table(const std::filesystem::path& from, const TableRanking& ranking,
                         const std::filesystem::path& to, const std::function<void(double)>& progress);

}  // namespace sparsewise::io
