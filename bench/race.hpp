// What all races share. docs/results/method.md describes the method.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <sparsewise/csr.hpp>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "tables/corpus.hpp"

namespace sparsewise::bench {

/// Sources as `sparsewise measure` takes them, and options written as --name=value.
class Arguments {
 public:
  Arguments(int argc, char** argv, std::map<std::string, std::string> defaults);

  [[nodiscard]] const std::string& text(const std::string& name) const { return options_.at(name); }
  [[nodiscard]] bool has(const std::string& name) const { return options_.contains(name); }
  [[nodiscard]] std::int64_t number(const std::string& name) const { return std::stoll(text(name)); }
  [[nodiscard]] const std::vector<std::string>& sources() const { return sources_; }

 private:
  std::map<std::string, std::string> options_;
  std::vector<std::string> sources_;
};

struct Case {
  io::CorpusEntry entry;
  Csr<double> matrix;  ///< Empty if the values are complex.
  io::Symmetry symmetry;
  std::optional<Csr<std::complex<double>>> complex{};

  [[nodiscard]] std::size_t nonzeros() const { return complex ? complex->values.size() : matrix.values.size(); }
};

/// Calls `body` with the case's matrix, real or complex, in the precision that --precision names.
template <class Body>
void with_values(const Case& raced, const Arguments& arguments, const Body& body) {
  const auto call = [&]<class T>(const Csr<T>& a) {
    arguments.text("precision") == "float" ? body(convert<SingleOf<T>, int>(a)) : body(a);
  };
  raced.complex ? call(*raced.complex) : call(raced.matrix);
}

class Results;

/// A whole program: prints the machine, hands each matrix to `race`, and returns the exit status.
/// Beside `defaults`, it knows --min-nonzeros=20000, --every=1 (take every n-th matrix) and --csv=FILE.
/// A race that takes complex values has "values" among its `defaults`, for one of `value_forms()`.
int run_races(int argc, char** argv, std::map<std::string, std::string> defaults,
              const std::function<void(const Case&, const Arguments&, Results&)>& race);

/// The peers' OpenMP threads and our team spin for a while after a call, on the cores that the next contender needs.
void let_threads_sleep();

/// The seconds for a call of each contender. They take several turns, each with its own warm-up.
std::vector<double> take_turns(std::span<const std::function<void()>> contenders);

/// Parts between -0.5 and 0.5, the same in every run.
template <Scalar T>
Array<T> random_vector(std::int64_t size) {
  Array<T> elements(size);
  Random random(1);
  for (T& element : elements) {
    element = static_cast<RealOf<T>>(random.uniform() - 0.5);
    if constexpr (ComplexScalar<T>) element.imag(random.uniform() - 0.5);
  }
  return elements;
}

/// Makes a contender ready, and returns its call.
using SetUp = std::function<std::function<void()>()>;

/// Jobs of more calls take too long to be run whole, and a cold start is a small part of them.
constexpr std::int64_t most_whole_job_calls = 100;

/// The fastest peer's time over ours, which is the first, for set-up, calls and clean-up on one clock. They take
/// several turns, and each starts with sleeping threads and no warm-up.
double race_whole_jobs(std::span<const SetUp> contenders, std::int64_t calls);

/// Figures for each matrix, printed as they come and summed up for real and generated matrices apart.
class Results {
 public:
  struct Figure {
    std::string name;
    double value;
  };

  void add(const Case& raced, const std::string& kernel, const std::vector<Figure>& figures);
  /// Each figure's geometric mean, median and extremes.
  void print_summary() const;
  void write_csv(const std::string& path) const;

 private:
  struct Row {
    io::CorpusEntry entry;
    std::size_t nonzeros;
    std::string kernel;
    std::vector<Figure> figures;
  };

  std::vector<Row> rows_;
};

/// Bytes a second that all threads together read from an array of this size.
double read_bandwidth(std::size_t bytes);

}  // namespace sparsewise::bench
