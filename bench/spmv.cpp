// The default matrix-vector plan against MKL, Eigen and librsb.
#include <algorithm>
#include <cmath>
#include <sparsewise/sparsewise.hpp>
#include <stdexcept>

#include "base/stopwatch.hpp"
#include "ops/spmv/reference.hpp"
#include "race.hpp"
#include "spmv_peers.hpp"

namespace sparsewise::bench {
namespace {

template <class T>
Csr<T> lower_triangle(const Csr<T>& a) {
  Csr<T> lower{.rows = a.rows, .cols = a.cols};
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (int entry = a.row_ptr[row]; entry < a.row_ptr[row + 1] && a.col_idx[entry] <= row; ++entry) {
      lower.col_idx.push_back(a.col_idx[entry]);
      lower.values.push_back(a.values[entry]);
    }
    lower.row_ptr.push_back(static_cast<int>(lower.values.size()));
  }
  return lower;
}

template <class T>
class SpmvRace {
 public:
  SpmvRace(const Csr<T>& a, const Arguments& arguments)
      : a_(a),
        options_{.expected_calls = arguments.number("calls"),
                 .kernel = arguments.text("kernel"),
                 .borrow = arguments.number("borrow") != 0},
        x_(random_vector<T>(a.cols)),
        y_(a.rows) {}

  void run(const Case& raced, bool symmetric_modes, Results& results) {
    const Spmv<T> csr(a_.view(), {.kernel = "csr", .threads = default_threads(), .borrow = true});
    csr.apply(x_, y_);
    let_threads_sleep();
    const Stopwatch planning;
    Spmv<T> ours(a_.view(), options_);
    const double our_setup = planning.seconds();
    const auto plan_bytes = static_cast<double>(ours.report().bytes);

    std::vector<SpmvPeer> peers = spmv_peers(a_, false, options_.expected_calls, x_, y_);
    const Csr<T> lower = symmetric_modes ? lower_triangle(a_) : Csr<T>();
    if (symmetric_modes) {
      for (SpmvPeer& peer : spmv_peers(lower, true, options_.expected_calls, x_, y_)) {
        peers.push_back({peer.name + "_sym", peer.setup_seconds, peer.product, peer.set_up});
      }
    }
    std::vector<std::function<void()>> contenders{[&] { ours.apply(x_, y_); }, [&] { csr.apply(x_, y_); }};
    for (const SpmvPeer& peer : peers) contenders.push_back(peer.product);
    for (const auto& contender : contenders) check_answer(contender, raced);
    const std::vector<double> seconds = take_turns(contenders);
    const std::vector<std::function<void()>> update{[&] { ours.update_values(a_.values); }};

    const double our_call = seconds[0];
    const double csr_call = seconds[1];
    const double our_job = job_seconds(our_setup, our_call);
    std::vector<Results::Figure> figures = compare(peers, std::span(seconds).subspan(2), our_call, our_job);
    if (options_.expected_calls <= most_whole_job_calls) figures.push_back({"whole_vs_best", race_whole(peers)});
    const auto csr_bytes =
        static_cast<double>(a_.values.size() * (sizeof(T) + sizeof(int)) + a_.row_ptr.size() * sizeof(int));
    figures.insert(figures.end(), {{"vs_csr", csr_call / our_call},
                                   {"job_vs_csr", job_seconds(0, csr_call) / our_job},
                                   {"ns_per_nnz", 1e9 * our_call / static_cast<double>(a_.values.size())},
                                   {"csr_gb_per_s", (csr_bytes + static_cast<double>((a_.rows + a_.cols) * sizeof(T))) /
                                                        our_call / 1e9},
                                   {"plan_calls", our_setup / csr_call},
                                   {"update_calls", take_turns(update)[0] / csr_call},
                                   {"memory", plan_bytes / csr_bytes}});
    results.add(raced, concat(ours.report().kernel, "@", ours.report().threads), figures);
  }

 private:
  [[nodiscard]] double job_seconds(double setup, double call) const {
    return setup + static_cast<double>(options_.expected_calls) * call;
  }

  double race_whole(const std::vector<SpmvPeer>& peers) {
    std::vector<SetUp> contenders{
        [this] { return [this, plan = std::make_shared<Spmv<T>>(a_.view(), options_)] { plan->apply(x_, y_); }; }};
    for (const SpmvPeer& peer : peers) contenders.push_back(peer.set_up);
    return race_whole_jobs(contenders, options_.expected_calls);
  }

  void check_answer(const std::function<void()>& product, const Case& raced) {
    std::ranges::fill(y_, T{12345});
    product();
    const Matrix<T> matrix{{a_.rows, a_.cols, a_.row_ptr.data(), a_.col_idx.data()}, a_.values.data()};
    if (!spmv::is_product(matrix, x_.data(), y_.data()))
      throw std::runtime_error("a wrong answer for " + raced.entry.name);
  }

  [[nodiscard]] std::vector<Results::Figure> compare(const std::vector<SpmvPeer>& peers,
                                                     std::span<const double> seconds, double our_call,
                                                     double our_job) const {
    std::vector<Results::Figure> figures{{"vs_best", std::ranges::min(seconds) / our_call}};
    double best_job = HUGE_VAL;
    for (std::size_t k = 0; k < peers.size(); ++k) {
      figures.push_back({"vs_" + peers[k].name, seconds[k] / our_call});
      best_job = std::min(best_job, job_seconds(peers[k].setup_seconds, seconds[k]));
    }
    figures.push_back({"job_vs_best", best_job / our_job});
    return figures;
  }

  const Csr<T>& a_;
  Options options_;
  Array<T> x_;
  Array<T> y_;
};

void race(const Case& raced, const Arguments& arguments, Results& results) {
  const bool symmetric_modes = arguments.number("symmetric") != 0;
  if (symmetric_modes && raced.symmetry != io::Symmetry::symmetric && raced.symmetry != io::Symmetry::hermitian) return;
  with_values(raced, arguments, [&](const auto& a) { SpmvRace(a, arguments).run(raced, symmetric_modes, results); });
}

}  // namespace
}  // namespace sparsewise::bench

int main(int argc, char** argv) {
  return sparsewise::bench::run_races(argc, argv,
                                      {{"calls", "1000"},
                                       {"precision", "double"},
                                       {"values", "stored"},
                                       {"borrow", "0"},
                                       {"kernel", ""},
                                       {"symmetric", "0"}},
                                      sparsewise::bench::race);
}
