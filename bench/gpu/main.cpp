// gpu_race RESULTS BUNDLE PART, where PART is train, learn, or one of measure, race and solve followed by matrices.
#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <future>
#include <map>

#include "cuda/runtime.hpp"
#include "ops/spgemm/work.hpp"
#include "race.hpp"

namespace sparsewise::bench {
namespace {

Entrant load(const io::CorpusEntry& entry) {
  io::MatrixFile file = io::load_source(entry.source);
  io::give_patterns_random_values(file);
  Entrant entrant{entry, std::get<Csr<double, int>>(std::move(file.matrix)), -1};
  const auto& a = entrant.a;
  const Pattern pattern{a.rows, a.cols, a.row_ptr.data(), a.col_idx.data()};
  if (a.rows == a.cols) entrant.products = spgemm::products_of(pattern, {0, pattern.nnz()}, pattern);
  return entrant;
}

// The held-out families race, and the models learn from the others.
std::vector<io::CorpusEntry> entries_for(const std::string& part, const std::vector<std::string>& sources,
                                         const std::set<std::string>& held_out) {
  std::vector<io::CorpusEntry> entries = io::list_corpus(sources);
  std::erase_if(entries, [&](const io::CorpusEntry& entry) {
    return !entry.generated && held_out.contains(entry.family) == (part == "measure");
  });
  return entries;
}

// The matrices are loaded side by side, and all before anything is timed. Returns how many failed.
int run_part(const std::filesystem::path& folder, const std::string& part,
             const std::vector<io::CorpusEntry>& entries) {
  const std::map<std::string, std::vector<Task*>> parts{{"race", {race_spmv, race_trsv, race_spgemm}},
                                                        {"solve", {race_solves}},
                                                        {"measure", {measure_spmv, measure_trsv, measure_spgemm}}};
  if (!parts.contains(part)) throw std::invalid_argument("no part is called " + part);
  if (entries.empty()) return 0;
  std::vector<std::future<Entrant>> loads;
  loads.reserve(entries.size());
  for (const io::CorpusEntry& entry : entries) loads.push_back(std::async(std::launch::async, load, entry));
  const cuda::Stream stream;
  fmt::print("on {}, {}\n", stream.gpu().name, stream.gpu().architecture);
  for (const auto& each : loads) each.wait();
  int failures = 0;
  for (std::future<Entrant>& loaded : loads) {
    const Entrant entrant = loaded.get();
    for (Task* task : parts.at(part)) {
      try {
        task(folder, entrant);
      } catch (const Error& error) {
        fmt::print(stderr, "gpu_race: {}: {}\n", entrant.entry.name, error.what());
        ++failures;
      }
    }
  }
  return failures;
}

}  // namespace

void add_result(const std::filesystem::path& folder, const Result& result) {
  const auto path = folder / "race.tsv";
  const bool is_new = !exists(path);
  std::ofstream file(path, std::ios::app);
  if (is_new)
    file << "task\tkind\tmatrix\tfamily\tours\tseconds\tpeer\tpeer_seconds\tratio\tplanning\tpeer_planning\tgpu\n";
  file << fmt::format("{}\t{}\t{}\t{}\t{}\t{:.3e}\t{}\t{:.3e}\t{:.3f}\t{:.3e}\t{:.3e}\t{}\n", result.task,
                      result.entry.generated ? "generated" : "real", result.entry.name, result.entry.family,
                      result.ours, result.seconds, result.peer, result.peer_seconds,
                      result.peer_seconds / result.seconds, result.planning_seconds, result.peer_planning_seconds,
                      cuda::Stream().gpu().name);
}

}  // namespace sparsewise::bench

int main(int argc, char** argv) try {
  using namespace sparsewise::bench;
  if (argc < 4) throw std::invalid_argument("usage: gpu_race RESULTS BUNDLE PART [MATRIX...], as in check.sh");
  const std::filesystem::path folder = std::filesystem::absolute(argv[1]);
  const std::filesystem::path bundle = argv[2];
  const std::string part = argv[3];
  // Default plans then find the models that `train` made, in place of the built-in ones and the user's.
  setenv("XDG_CONFIG_HOME", (folder / "config").c_str(), 1);
  if (part == "learn") {
    race_learners(folder);
  } else if (part == "train") {
    train_models(folder, bundle);
  } else {
    const auto held_out = sparsewise::io::read_family_list(bundle / "held_out.txt");
    return run_part(folder, part, entries_for(part, {argv + 4, argv + argc}, held_out)) > 0 ? 1 : 0;
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "gpu_race: {}\n", error.what());
  return 1;
}
