// The C++ face of matrix files. tests/python holds the many spellings and faults, checked against SciPy.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <limits>
#include <sparsewise/error.hpp>
#include <sparsewise/io.hpp>

#include "base/atomic_file.hpp"
#include "generate/generate.hpp"

namespace sparsewise {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class Files : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "sparsewise-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
  }
  void TearDown() override { fs::remove_all(folder); }

  static std::string text_of(const fs::path& path) {
    std::string text;
    std::getline(std::ifstream(path), text, '\0');
    return text;
  }

  fs::path folder;
};

template <class Step>
Error failure_of(const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("no error was thrown");
}

TEST_F(Files, ReadSortsRowsSumsDuplicatesAndKeepsZeros) {
  const auto a = read<float, std::int64_t>(TEST_DATA "/mm_duplicates_unsorted_explicit_zero.mtx");
  EXPECT_THAT(a.row_ptr, ElementsAre(0, 2, 3, 5));
  EXPECT_THAT(a.col_idx, ElementsAre(0, 1, 1, 0, 2));
  EXPECT_THAT(a.values, ElementsAre(7, 3.75, 0, 0, 2.5));
}

TEST_F(Files, AnErrorCarriesItsCodeFileAndLine) {
  const Error error = failure_of([] { read(TEST_DATA "/bad_column_beyond_size.mtx"); });
  EXPECT_EQ(error.code(), ErrorCode::invalid_file);
  EXPECT_EQ(error.place().file, TEST_DATA "/bad_column_beyond_size.mtx");
  EXPECT_EQ(error.place().line, 4);
  EXPECT_EQ(failure_of([&] { read(folder / "absent.mtx"); }).code(), ErrorCode::io);
  EXPECT_EQ(failure_of([&] { read(folder); }).code(), ErrorCode::io);
}

TEST_F(Files, AWrittenMatrixReadsBackExactly) {
  const auto a = generate("random:rows=8000,cols=500,spread=1");
  for (const char* name : {"a.mtx", "a.mtx.gz", "a.mtx.zst"}) {
    write(folder / name, a.view());
    const auto b = read<double, std::int64_t>(folder / name);
    EXPECT_TRUE(b.cols == a.cols && b.row_ptr == a.row_ptr && b.col_idx == a.col_idx && b.values == a.values) << name;
  }
}

TEST_F(Files, AComplexFileNeedsAComplexTypeAndARealOneTakesEither) {
  using Complex = std::complex<float>;
  const auto h = read<Complex>(TEST_DATA "/mm_complex_hermitian.mtx");
  EXPECT_THAT(h.values, ElementsAre(Complex(2), Complex(1, 3), Complex(1, -3), Complex(5)));
  write(folder / "h.mtx", h.view(), io::Symmetry::hermitian);
  EXPECT_EQ(text_of(folder / "h.mtx"), text_of(TEST_DATA "/mm_complex_hermitian.mtx"));
  EXPECT_EQ(failure_of([&] { write(folder / "h.mtx", h.view(), io::Symmetry::symmetric); }).place().row, 0);

  const Error error = failure_of([&] { read(folder / "h.mtx"); });
  EXPECT_EQ(error.code(), ErrorCode::unsupported);
  EXPECT_THAT(error.what(), testing::HasSubstr("h.mtx: complex values"));
  EXPECT_EQ(read<Complex>(TEST_DATA "/mm_array_symmetric.mtx").values[0], Complex(9));
}

TEST_F(Files, SinglePrecisionRefusesAValueThatWouldBecomeInfinite) {
  const Csr<double> a{2, 1, {0, 1, 2}, {0, 0}, {std::numeric_limits<double>::infinity(), 1e300}};
  write(folder / "a.mtx", a.view());
  const Error error = failure_of([&] { read<float>(folder / "a.mtx"); });
  EXPECT_EQ(error.code(), ErrorCode::too_large);
  EXPECT_EQ(error.place().row, 1);
}

TEST_F(Files, AnUnfinishedWriteLeavesTheOldFileAndNothingElse) {
  write_atomically(folder / "file", "old");
  AtomicFile(folder / "file").write("new");
  const auto write_until_killed = [&] {
    AtomicFile file(folder / "file");
    file.write(std::string(1 << 16, 'n'));
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(write_until_killed(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(text_of(folder / "file"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(Files, ReplacingAFileKeepsItsPermissionsAndTheLinksToIt) {
  constexpr fs::perms secret = fs::perms::owner_read | fs::perms::owner_write;
  write_atomically(folder / "file", "old");
  fs::permissions(folder / "file", secret);
  fs::create_symlink("file", folder / "link");
  write_atomically(folder / "link", "new");
  EXPECT_EQ(text_of(folder / "file"), "new");
  EXPECT_EQ(fs::status(folder / "file").permissions(), secret);
}

}  // namespace
}  // namespace sparsewise
