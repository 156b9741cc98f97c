// From a timing table, as a file, to a model, as a file.
#include <gmock/gmock.h>

#include <cmath>
#include <sparsewise/sparsewise.hpp>

#include "base/atomic_file.hpp"
#include "base/random.hpp"
#include "learn/folds.hpp"
#include "ops/models.hpp"
#include "support/scratch_file.hpp"
#include "tables/timing_table.hpp"
#include "train/train.hpp"

namespace sparsewise::planner {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// "regular" is the faster below a raggedness of 0.5, and declines above 0.9.
double regular_seconds(double work, double raggedness) { return 1e-9 * work * (0.5 + raggedness); }

TimingTable made_up_table() {
  TimingTable table{"fake", {"a processor", "avx2", 2}, {"work", "raggedness", "noise"}, {"plain", "regular"}, {}};
  Random random(1);
  for (int k = 0; k < 300; ++k) {
    const double work = std::pow(10, 3 + 4 * random.uniform());
    const double raggedness = random.uniform();
    std::optional<Cost> regular = Cost{2e-8 * work, regular_seconds(work, raggedness)};
    if (raggedness > 0.9) regular.reset();
    table.rows.push_back({std::to_string(k),
                          std::to_string(k / 3),
                          {work, raggedness, random.uniform()},
                          {Cost{0, 1e-9 * work}, regular}});
  }
  return table;
}

TEST(Model, LearnsTimesAndScalesThemBeyondItsTable) {
  const Training training = train(made_up_table());
  EXPECT_GT(training.performance.value_or(0), 0.99);
  for (const double work : {1e4, 1e9}) {
    for (const double raggedness : {0.1, 0.4, 0.8}) {
      const std::vector<Cost> costs = training.model.predict(std::vector{work, raggedness, 0.5}).costs;
      EXPECT_NEAR(costs[0].apply / (1e-9 * work), 1, 0.05);
      EXPECT_NEAR(costs[1].apply / regular_seconds(work, raggedness), 1, 0.05);
    }
  }
}

TEST(Model, ScoresNothingForFeaturesThatOnlyIdentifyAFamily) {
  TimingTable table{"fake", {}, {"id"}, {"a", "b"}, {}};
  Random random(2);
  for (int family = 0; family < 100; ++family) {
    const double a = random.below(2) == 0 ? 1 : 4;
    const TimingTable::Row row{"m", std::to_string(family), {random.uniform()}, {Cost{0, a}, Cost{0, 2}}};
    table.rows.insert(table.rows.end(), 5, row);
  }
  EXPECT_NEAR(train(table).performance.value_or(0), 0.75, 0.1);
}

TEST(Model, ComesBackFromItsFileUnchanged) {
  const std::string bytes = serialize(train(made_up_table()).model);
  EXPECT_EQ(serialize(parse_model(bytes, "m")), bytes);
  EXPECT_EQ(serialize(train(made_up_table()).model), bytes);
}

TEST(Model, ADamagedFileIsRefusedOrHarmless) {
  const std::string bytes = serialize(train(made_up_table(), {.parameters = {.trees = 2, .min_leaf = 40}}).model);
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    EXPECT_THROW(parse_model(bytes.substr(0, place), "m"), Error);
    std::string damaged = bytes;
    damaged[place] ^= 0x51;
    try {
      EXPECT_EQ(parse_model(damaged, "m").predict(std::vector{1.0, 2.0, 3.0}).costs.size(), 2);
    } catch (const Error& error) {
      EXPECT_EQ(error.place().file, "m");
    }
  }
  std::string newer = bytes;
  newer.replace(newer.find("\"version\":1"), 11, "\"version\":2");
  EXPECT_THAT([&] { parse_model(newer, "m"); }, ThrowsMessage<Error>(HasSubstr("format version 2")));
}

TEST(Model, ACountThatNoIntegerHoldsIsRefused) {
  for (const std::string key : {"\"version\"", "\"threads\""}) {
    for (const char* start : {"1e12", "-", "4294967296"}) {
      std::string bytes(models::spmv.bytes);
      bytes.insert(bytes.find(key) + key.size() + 1, start);
      EXPECT_THAT([&] { parse_model(bytes, "m"); }, ThrowsMessage<Error>(HasSubstr(key + " is not a count")));
    }
  }
}

TEST(Model, EachBuiltInOneIsSmallAndForItsOperation) {
  for (const BuiltInModel* built_in :
       {&models::spmv, &models::spmm, &models::trsv, &models::spgemm, &models::complex_trsv, &models::complex_spgemm}) {
    EXPECT_LT(built_in->bytes.size(), 1000000);
    EXPECT_EQ(load_model(built_in->operation, "", built_in)->operation, built_in->operation);
    EXPECT_EQ(load_model("solve", "", built_in), nullptr);
  }
}

TEST(Folds, KeepGroupsWholeAndSizesEven) {
  const std::vector<std::string> groups{"a", "b", "a", "c", "a", "d"};
  EXPECT_THAT(learn::grouped_folds(groups, 2), ElementsAre(0, 1, 0, 1, 0, 1));
}

TimingTable table_from(std::string_view text) {
  const test::ScratchFile file;
  write_atomically(file.path(), text);
  return io::read_timing_table(file.path());
}

TEST(TimingTableFile, KeepsAwkwardNamesAndDeclines) {
  TimingTable table = made_up_table();
  const std::vector<std::string> names{"=cmd()", "# note", "a,\"b\"\nc", "'quoted", " é "};
  for (std::size_t k = 0; k < names.size(); ++k) table.rows[k].matrix = names[k];
  std::string text = io::heading_text(table);
  for (const TimingTable::Row& row : table.rows) text += io::row_text(row);
  const TimingTable read = table_from(text);
  EXPECT_TRUE(read.machine == table.machine && read.operation == "fake" && read.features == table.features);
  ASSERT_EQ(read.rows.size(), table.rows.size());
  for (std::size_t k = 0; k < table.rows.size(); ++k) {
    EXPECT_EQ(read.rows[k].matrix, table.rows[k].matrix);
    EXPECT_EQ(read.rows[k].costs[1].has_value(), table.rows[k].costs[1].has_value());
    EXPECT_NEAR(read.rows[k].costs[0]->apply / table.rows[k].costs[0]->apply, 1, 1e-3);
  }
}

TEST(TimingTableFile, ReadsTheSameAsSpreadsheetsSaveIt) {
  for (const char* text :
       {"matrix,family,n,apply:a,apply:b,setup:b\nm,f,1.5,2e-6,0.25,3\n",
        "\xEF\xBB\xBFmatrix,family,n,apply:a,apply:b,setup:b\r\n\r\n\"m\",f, 1.5,2E-06,\"0.25\",3",
        "Matrix,Family,N,Apply:a,APPLY:B,Setup:b,Remarks\nm,f,1.5,2e-6,0.25,3,checked\n",
        "My timings;;\n;;;\nmatrix;family;n;apply:a;apply:b;setup:b\nm;f;1,5;2,0E-06;0,25;3\n;;;;;\n",
        "\tmatrix\tfamily\tn\tapply:a\tapply:b\tsetup:b\n0\tm\tf\t1.5\t2e-6\t0.25\t3\n"}) {
    const TimingTable table = table_from(text);
    ASSERT_EQ(table.rows.size(), 1) << text;
    const TimingTable::Row& row = table.rows[0];
    EXPECT_TRUE(row.matrix == "m" && row.family == "f") << text;
    EXPECT_THAT(row.features, ElementsAre(1.5));
    EXPECT_THAT((std::vector{row.costs[0]->setup, row.costs[0]->apply, row.costs[1]->setup, row.costs[1]->apply}),
                ElementsAre(0, 2e-6, 3, 0.25));
  }
}

TEST(TimingTableFile, NamesTheFaultAndItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"matrix,n\nm,1\n", "no header line with \"apply:\""},
      {"name,apply:a\nm,1\n", "line 1: the header has no column called \"matrix\""},
      {"matrix,apply:a,apply:a\n", "line 1: two columns"},
      {"matrix;n;apply:a\nm;1.000;0,5\n", "line 2: \"0,5\" and \"1.000\" use different marks"},
      {"matrix,n,apply:a\nk,1,1\nm,many,1\n", "line 3: \"many\" under \"n\" is not a number"},
      {"matrix,apply:a\nm,-1\n", "line 2: \"-1\" under \"apply:a\" is not a time"},
      {"matrix,apply:a\nm,1,5\n", "line 2: 3 cells"},
      {"# sparsewise timing table: 2\nmatrix,apply:a\n", "format version 2"}};
  for (const auto& refused : cases) {
    EXPECT_THAT([&] { table_from(refused.first); }, ThrowsMessage<Error>(HasSubstr(refused.second)));
  }
}

}  // namespace
}  // namespace sparsewise::planner
