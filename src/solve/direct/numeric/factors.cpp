// The multifrontal method (Duff and Reid). A front gathers its entries of A and its children's updates, eliminates what
// it safely can, and leaves an update for its parent, with the columns that it had to delay. Threads take whole
// subtrees, and then share each front above them. No sum depends on the number of threads.
#include "solve/direct/numeric/factors.hpp"

#include <numeric>

#include "base/tasks.hpp"
#include "base/value_types.hpp"
#include "solve/direct/numeric/blocks.hpp"

namespace sparsewise::solvers::direct {
namespace {

// Room for a few delayed pivots, beyond which they take memory of their own.
constexpr double slack = 1.02;

/// The values in one panel, with D⁻¹.
template <class F>
std::int64_t panel_size(int candidates, int rows) {
  return Strips<F>{nullptr, 0, candidates}.size(rows) + whole_strips<F>(candidates);
}

/// What factorising some nodes in order takes, in values.
struct Needs {
  std::int64_t panels = 0;              // Of one side.
  std::array<std::int64_t, 3> peaks{};  // On the stacks of updates at even and odd depths, and for L D.
  std::array<std::int64_t, 2> left{};   // The updates that remain.
};

template <class F, class Indices>
Needs needs_of(const Analysis& analysis, const Indices& indices) {
  const auto update_size = [&](const Node& node) {
    return analysis.sides * Strips<F>{nullptr, node.own, node.own + node.tail}.size(node.own + node.tail);
  };
  Needs needs;
  for (const auto index : indices) {
    const Node& node = analysis.nodes[index];
    const std::int64_t panel = panel_size<F>(node.own, node.own + node.tail);
    needs.panels += panel;
    needs.left[node.odd] += update_size(node);
    needs.peaks[node.odd] = std::max(needs.peaks[node.odd], needs.left[node.odd]);
    needs.peaks[2] = std::max(needs.peaks[2], analysis.sides == 1 ? panel : 0);
    for (int child = node.first_child; child != none; child = analysis.nodes[child].next_sibling) {
      if (analysis.nodes[child].shared == node.shared) needs.left[!node.odd] -= update_size(analysis.nodes[child]);
    }
  }
  needs.panels = static_cast<std::int64_t>(slack * static_cast<double>(needs.panels)) / 16 * 16 + 16;
  return needs;
}

struct Layout {
  std::vector<std::int64_t> rooms{0};
  std::array<std::int64_t, 3> stacks{};        // Of each thread but the first.
  std::array<std::int64_t, 3> first_stacks{};  // The shared nodes go on these too, whose pages have been touched.
};

template <class F>
Layout layout_of(const Analysis& analysis) {
  Layout layout;
  std::array<std::int64_t, 3> left{};
  for (const Range run : analysis.subtrees) {
    const Needs needs = needs_of<F>(analysis, std::views::iota(run.begin, run.end));
    layout.rooms.push_back(layout.rooms.back() + needs.panels);
    for (int stack = 0; stack < 3; ++stack) layout.stacks[stack] = std::max(layout.stacks[stack], needs.peaks[stack]);
    for (int stack = 0; stack < 2; ++stack) left[stack] += needs.left[stack];
  }
  const Needs shared = needs_of<F>(analysis, analysis.shared);
  layout.rooms.push_back(layout.rooms.back() + shared.panels);
  for (int stack = 0; stack < 3; ++stack) {
    // A thread may get more than its share of the subtrees, and keeps the update of each.
    const std::int64_t kept = analysis.threads > 1 ? 2 * left[stack] / analysis.threads : 0;
    layout.first_stacks[stack] = kept + std::max(layout.stacks[stack], shared.peaks[stack]);
    layout.stacks[stack] += kept;
  }
  return layout;
}

template <class F>
struct Update {
  std::array<F*, 2> blocks{};
  Stack::Mark below;
};

}  // namespace

/// One thread's state. A node's update goes on one of two stacks by its depth, so its children's are on top of the
/// other, and nothing is moved.
template <class F>
class alignas(64) Factors<F>::Worker {
 public:
  Worker(Factors& factors, int number, const F* values, const Pivoting& pivoting, std::vector<Update<F>>& updates,
         Budget& budget)
      : factors_(factors),
        nodes_(factors.analysis_.nodes),
        sides_(factors.analysis_.sides),
        values_(values),
        pivoting_(pivoting),
        updates_(updates),
        budget_(budget),
        extras_(factors.extras_[number]),
        stacks_(factors.temporaries_[number]),
        panel_(factors.dense_, sides_ == 1, factors.form_) {
    extras_.pop_to({});
    for (Stack& stack : stacks_) stack.pop_to({});
  }

  template <class Indices>
  void factorise(std::size_t room, const Indices& indices, int threads) {
    const FlushSubnormals flush;
    room_ = {factors_.rooms_[room], factors_.rooms_[room + 1]};
    for (const auto index : indices) {
      if (index % 256 == 0) check_interrupt();
      factorise_front(static_cast<int>(index), threads);
    }
  }

  [[nodiscard]] std::int64_t null_pivots() const { return null_pivots_; }

 private:
  void factorise_front(int index, int threads) {
    const Node& node = nodes_[index];
    Front<F>& front = factors_.fronts_[index];
    lay_out(node, front);
    assemble(node, front, threads);
    Strips<F> upper = front.panel(1);
    if (sides_ == 1) {
      stacks_[2].pop_to({});
      upper.data = stacks_[2].template push<F>(upper.size(front.rows), budget_);
    }
    keep(front, panel_.factorise(front.panel(0), upper, front.rows, pivoting_, threads));
    if (node.parent == none && front.pivots < front.rows) throw NotApplicable("the factors overflowed");
    updates_[index].below = stacks_[node.odd].mark();
    if (node.parent != none) make_update(node, front, upper, updates_[index], threads);
    for (int child = node.first_child; child != none; child = nodes_[child].next_sibling) {
      if (nodes_[child].shared != node.shared) continue;
      stacks_[!node.odd].pop_to(updates_[child].below);
      break;
    }
  }

  /// Sizes the front, finds room for it, and tells the children where their rows go.
  void lay_out(const Node& node, Front<F>& front) {
    front = {};
    for (int child = node.first_child; child != none; child = nodes_[child].next_sibling) {
      front.inherited += factors_.fronts_[child].candidates - factors_.fronts_[child].pivots;
    }
    front.candidates = front.inherited + node.own;
    front.rows = front.candidates + node.tail;
    for (int child = node.first_child, next = 0; child != none; child = nodes_[child].next_sibling) {
      Front<F>& below = factors_.fronts_[child];
      below.places = factors_.analysis_.places.data() + nodes_[child].first_place;
      if (front.inherited == 0) continue;
      const int delayed = below.candidates - below.pivots;
      int* places = extras_.template push<int>(below.rows - below.pivots, budget_);
      std::iota(places, places + delayed, std::exchange(next, next + delayed));
      for (int row = 0; row < nodes_[child].tail; ++row) places[delayed + row] = front.inherited + below.places[row];
      below.places = places;
    }
    const std::int64_t size = panel_size<F>(front.candidates, front.rows);
    const bool fits = size <= room_.size();
    for (int side = 0; side < sides_; ++side) {
      front.panels[side] = fits ? factors_.storage_.data() + side * factors_.rooms_.back() + room_.begin
                                : extras_.template push<F>(size, budget_);
    }
    if (sides_ == 1) front.panels[1] = front.panels[0];
    if (fits) room_.begin += size;
  }

  void add_children(const Node& node, int side, const Strips<F>& target, Span rows, Span columns) const {
    for (int child = node.first_child; child != none; child = nodes_[child].next_sibling) {
      const Front<F>& below = factors_.fronts_[child];
      factors_.dense_.extend_add(target, rows, columns, {updates_[child].blocks[side], below.pivots, below.rows},
                                 below.places);
    }
  }

  void assemble(const Node& node, const Front<F>& front, int threads) const {
    constexpr double flops_per_value = 50;
    for (int side = 0; side < sides_; ++side) {
      const Strips<F> panel = front.panel(side);
      for_row_blocks<F>({0, front.rows}, flops_per_value * front.rows * front.candidates, threads, [&](Span rows) {
        std::fill(panel.data + panel.values_before(rows.begin), panel.data + panel.values_before(rows.end), F{0});
        add_children(node, side, panel, rows, {0, front.candidates});
      });
      for (const Entry& entry : factors_.analysis_.entries_of(node, side)) {
        *panel.at(front.inherited + entry.row, front.inherited + entry.column) += values_[entry.source];
      }
    }
  }

  template <class Value>
  const Value* copy_of(const Array<Value>& values, int count) {
    auto* copy = extras_.template push<Value>(count, budget_);
    std::copy_n(values.begin(), count, copy);
    return copy;
  }

  void keep(Front<F>& front, const Panel<F>::Outcome& outcome) {
    front.pivots = outcome.pivots;
    null_pivots_ += outcome.nulls;
    F* inverse = front.panels[0] + front.panel(0).size(front.rows);
    std::copy_n(outcome.inverse.begin(), front.pivots, inverse);
    front.inverse = inverse;
    if (outcome.has_pairs) front.couplings = copy_of(outcome.couplings, front.pivots);
    if (!outcome.has_swaps) return;
    front.origins[0] = copy_of(outcome.origins[0], front.candidates);
    front.origins[1] = sides_ == 1 ? front.origins[0] : copy_of(outcome.origins[1], front.candidates);
  }

  /// The children's parts are added while each block is in the cache from the product.
  void make_update(const Node& node, const Front<F>& front, const Strips<F>& upper, Update<F>& update, int threads) {
    const std::array operands{front.panel(0), upper};
    const double flops = (front.pivots + 30.0) * node.tail * node.tail;
    for (int side = 0; side < sides_; ++side) {
      Strips<F> block{nullptr, front.pivots, front.rows};
      block.data = update.blocks[side] = stacks_[node.odd].template push<F>(block.size(front.rows), budget_);
      for_row_blocks<F>({front.pivots, front.rows}, flops, threads, [&](Span rows) {
        factors_.dense_.update(block, operands[side], operands[1 - side], rows, {front.candidates, front.rows},
                               {0, front.pivots}, true);
        for (int row = rows.begin; row < rows.end && front.pivots < front.candidates; row += strip_height<F>) {
          const int delayed = std::min(front.candidates, row + strip_height<F>) - front.pivots;
          std::copy_n(operands[side].at(row, front.pivots), delayed * strip_height<F>, block.at(row, front.pivots));
        }
        add_children(node, side, block, rows, {front.candidates, front.rows});
      });
    }
  }

  Factors& factors_;
  const std::vector<Node>& nodes_;
  int sides_;
  const F* values_;
  Pivoting pivoting_;
  std::vector<Update<F>>& updates_;
  Budget& budget_;
  Stack& extras_;
  std::array<Stack, 3>& stacks_;
  Panel<F> panel_;
  Range room_;
  std::int64_t null_pivots_ = 0;
};

template <class F>
double Factors<F>::bytes_needed(const Analysis& analysis) {
  // Beyond any memory, the exact sums could overflow.
  if (analysis.work.entries > 1e14) return analysis.work.entries * sizeof(F);
  const Layout layout = layout_of<F>(analysis);
  const auto sum = [](const auto& stacks) { return static_cast<double>(std::reduce(stacks.begin(), stacks.end())); };
  double bytes = sizeof(F) * (static_cast<double>(analysis.sides * layout.rooms.back()) +
                              (analysis.threads - 1) * sum(layout.stacks) + sum(layout.first_stacks));
  for (const Node& node : analysis.nodes) {
    bytes += sizeof(Node) + sizeof(Front<F>) + sizeof(Update<F>) + sizeof(F) * whole_strips<F>(node.own + node.tail) +
             sizeof(int) * node.tail + analysis.sides * sizeof(Entry) * node.most_entries;
  }
  return bytes;
}

template <class F>
Factors<F>::Factors(const Analysis& analysis)
    : analysis_(analysis), fronts_(analysis.nodes.size()), extras_(analysis.threads), temporaries_(analysis.threads) {}

template <class F>
void Factors<F>::factorise(const F* values, Form form, const Pivoting& pivoting, Budget& budget) {
  form_ = analysis_.sides == 1 ? form : Form::symmetric;
  const int threads = analysis_.threads;
  if (factorisations_ < 2) {
    Layout layout = layout_of<F>(analysis_);
    rooms_ = std::move(layout.rooms);
    storage_.resize(analysis_.sides * rooms_.back());
    for (int worker = 0; worker < threads; ++worker) {
      const auto& sizes = worker == 0 ? layout.first_stacks : layout.stacks;
      for (int stack = 0; stack < 3; ++stack) temporaries_[worker][stack].reserve(sizes[stack] * sizeof(F));
    }
  }
  std::vector<Update<F>> updates(fronts_.size());
  std::vector<Worker> workers;
  workers.reserve(threads);
  for (int worker = 0; worker < threads; ++worker) {
    workers.emplace_back(*this, worker, values, pivoting, updates, budget);
  }
  for_each_task(std::ssize(analysis_.subtrees), threads, [&](std::int64_t task, int worker) {
    const Range run = analysis_.subtrees[task];
    workers[worker].factorise(task, std::views::iota(run.begin, run.end), 1);
  });
  workers.front().factorise(analysis_.subtrees.size(), analysis_.shared, threads);

  null_pivots_ = delayed_pivots_ = 0;
  for (const Worker& worker : workers) null_pivots_ += worker.null_pivots();
  for (const Front<F>& front : fronts_) delayed_pivots_ += front.inherited;
  // Whoever factorises twice will do so again, and is spared the page faults.
  if (++factorisations_ == 1) std::ranges::fill(temporaries_, std::array<Stack, 3>());
  plan_substitutions();
}

template <class F>
std::size_t Factors<F>::bytes() const {
  std::size_t bytes = bytes_of(fronts_, storage_, workspace_) + bytes_of_parts(extras_);
  for (const auto& stacks : temporaries_) {
    for (const Stack& stack : stacks) bytes += stack.bytes();
  }
  return bytes;
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Factors);

}  // namespace sparsewise::solvers::direct
