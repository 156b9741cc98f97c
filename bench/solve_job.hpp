// What the peers of the solvers' race share: the job that solve_jobs.py writes, and the clock.
#pragma once

#include <sys/time.h>

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/stopwatch.hpp"

namespace sparsewise::bench {

constexpr double rtol = 1e-8;

/// Step k solves (A + (k + 1) change) x = b_k. Without `change`, every step has the same matrix.
template <class Value = double>
struct SolveJob {
  std::filesystem::path folder;
  int rows = 0;
  int steps = 0;
  int whole_steps = 0;  ///< More than `steps` if those are a sample.
  int block_size = 1;
  bool symmetric = false;
  bool definite = false;
  bool singular = false;
  std::vector<int> row_ptr = read<int>("row_ptr");
  std::vector<int> col_idx = read<int>("col_idx");
  std::vector<Value> values = read<Value>("values");
  std::vector<Value> change = read<Value>("change");
  std::vector<Value> b = read<Value>("b");

  explicit SolveJob(const char* path) : folder(path) {
    std::ifstream(folder / "job.txt") >> rows >> steps >> whole_steps >> block_size >> symmetric >> definite >>
        singular;
    if (rows == 0) throw std::runtime_error("no job in " + folder.string());
  }

  [[nodiscard]] bool changes() const { return !change.empty(); }
  /// How many steps of the whole job this one stands for.
  [[nodiscard]] double weight(int step) const { return step == 0 ? 1 : (whole_steps - 1.0) / (steps - 1); }
  [[nodiscard]] Value value(int step, std::int64_t entry) const {
    return changes() ? values[entry] + (step + 1.0) * change[entry] : values[entry];
  }
  [[nodiscard]] std::span<Value> right_side(int step) {
    return std::span(b).subspan(static_cast<std::size_t>(step) * rows, rows);
  }

  void write_solution(int step, std::span<const Value> x, int first_row = 0) const {
    std::fstream file(folder / "x", std::ios::in | std::ios::out | std::ios::binary);
    file.seekp((static_cast<std::streamoff>(step) * rows + first_row) * std::streamoff{sizeof(Value)});
    file.write(reinterpret_cast<const char*>(x.data()), static_cast<std::streamsize>(x.size_bytes()));
  }

 private:
  template <class T>
  [[nodiscard]] std::vector<T> read(const char* name) const {
    std::vector<T> all(std::filesystem::file_size(folder / name) / sizeof(T));
    std::ifstream(folder / name, std::ios::binary)
        .read(reinterpret_cast<char*>(all.data()), static_cast<std::streamsize>(all.size() * sizeof(T)));
    return all;
  }
};

inline bool is_complex_job(const std::filesystem::path& folder) { return std::filesystem::exists(folder / "complex"); }

/// Times the steps. Once their weighted sum reaches `limit` seconds, SIGALRM ends the process.
class StepClock {
 public:
  explicit StepClock(double limit) : left_(limit) {}

  template <class Step>
  double time(double weight, const Step& step) {
    set_alarm(left_ > 0 ? left_ / weight + 1e-6 : 1e-6);
    const Stopwatch watch;
    step();
    const double seconds = watch.seconds();
    set_alarm(0);
    left_ -= weight * seconds;
    return seconds;
  }

 private:
  static void set_alarm(double seconds) {
    const auto microseconds = static_cast<std::int64_t>(seconds * 1e6);
    const itimerval alarm{{}, {microseconds / 1'000'000, microseconds % 1'000'000}};
    setitimer(ITIMER_REAL, &alarm, nullptr);
  }

  double left_;
};

inline void print_step(double seconds, std::int64_t iterations) {
  std::printf("{\"seconds\": %g, \"iterations\": %lld}\n", seconds, static_cast<long long>(iterations));
  std::fflush(stdout);
}

}  // namespace sparsewise::bench
