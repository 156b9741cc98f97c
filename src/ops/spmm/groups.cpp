#include "ops/spmm/groups.hpp"

#include <algorithm>
#include <iterator>
#include <span>

#include "base/value_types.hpp"
#include "ops/spmm/windows.hpp"

namespace sparsewise::spmm::groups {
namespace {

// Rows share loads of X if that covers this many of their columns, and at least half of the longest row's.
constexpr std::int64_t fewest_shared = 4;

/// Calls `own(entry)` for a row's entries outside `shared`, and `common(k, entry)` for the one in `shared[k]`.
template <class Common, class Own>
void split_row(const Pattern& a, std::int64_t row, std::span<const Column> shared, const Common& common,
               const Own& own) {
  std::size_t k = 0;
  const Range entries = a.entries(row);
  for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) {
    k < shared.size() && shared[k] == a.col_idx[entry] ? common(k++, entry) : own(entry);
  }
}

/// Calls `own(place, entry)` for each entry outside the shared columns, with its place among those of its task.
template <class Common, class Own>
void place_entries(const Pattern& a, std::int64_t first_row, const Task& task, std::span<const Column> shared,
                   const Common& common, const Own& own) {
  std::int64_t next_extra = std::int64_t{task.abreast} * task.height;
  for (std::int64_t lane = 0; lane < task.height; ++lane) {
    std::int64_t step = 0;
    split_row(
        a, first_row + task.rows[lane], shared,
        [&](std::int64_t k, std::int64_t entry) { common(k * task.height + lane, entry); },
        [&](std::int64_t entry) { own(step < task.abreast ? step++ * task.height + lane : next_extra++, entry); });
  }
}

std::int64_t own_entries(const Task& task) {
  std::int64_t count = std::int64_t{task.abreast} * task.height;
  for (const Column extra : task.extra) count += extra;
  return count;
}

class Arranger {
 public:
  Arranger(const Pattern& a, Streams& streams) : a_(a), streams_(streams) {}

  void add_window(Range window) {
    first_row_ = window.begin;
    lone_.clear();
    for (std::int64_t row = window.begin; row < window.end;) {
      partners_.resize(find_partners({row, window.end}));
      for (std::uint8_t& each : partners_) each = static_cast<std::uint8_t>(row++ - first_row_);
      partners_.size() == 1 ? lone_.push_back(partners_[0]) : add_task(partners_);
    }
    // Rows of one length end their loops alike, which the processor then predicts.
    std::ranges::sort(lone_, {}, [&](std::uint8_t row) { return std::pair(a_.length(first_row_ + row), row); });
    shared_.clear();
    for (std::span<const std::uint8_t> rest = lone_; !rest.empty();) {
      const std::size_t height = std::min<std::size_t>(tallest, rest.size());
      add_task(rest.first(height));
      rest = rest.subspan(height);
    }
  }

 private:
  // How many of the rows, from the first, to take together. It leaves their common columns in `shared_`.
  int find_partners(Range rows) {
    const std::span<const Column> first = a_.columns(rows.begin);
    if (std::ssize(first) < fewest_shared) return 1;
    shared_.assign(first.begin(), first.end());
    std::int64_t longest = std::ssize(first);
    int height = 1;
    for (; height < std::min<std::int64_t>(tallest, rows.size()); ++height) {
      const std::span<const Column> next = a_.columns(rows.begin + height);
      longest = std::max(longest, std::ssize(next));
      narrower_.clear();
      std::ranges::set_intersection(shared_, next, std::back_inserter(narrower_));
      // A further row must not cost the others more than it saves.
      const bool pays = height * std::ssize(narrower_) > (height - 1) * std::ssize(shared_);
      if (!pays || std::ssize(narrower_) < std::max(fewest_shared, longest / 2)) break;
      std::swap(shared_, narrower_);
    }
    return height;
  }

  void add_task(std::span<const std::uint8_t> rows) {
    Task task{{}, static_cast<Column>(rows.size()), static_cast<Column>(shared_.size()), 0, {}};
    const auto own_length = [&](std::uint8_t row) {
      return static_cast<Column>(a_.length(first_row_ + row) - task.shared);
    };
    task.abreast = own_length(std::ranges::min(rows, {}, own_length));
    for (std::size_t lane = 0; lane < std::min<std::size_t>(tallest, rows.size()); ++lane) {
      task.rows[lane] = rows[lane];
      task.extra[lane] = own_length(rows[lane]) - task.abreast;
    }
    streams_.tasks.push_back(task);
    Array<Column>& indices = streams_.indices;
    indices.insert(indices.end(), shared_.begin(), shared_.end());
    const std::size_t start = indices.size();
    indices.resize(start + own_entries(task));
    place_entries(
        a_, first_row_, task, shared_, [](std::int64_t /*place*/, std::int64_t /*entry*/) {},
        [&](std::int64_t place, std::int64_t entry) { indices[start + place] = a_.col_idx[entry]; });
  }

  const Pattern& a_;
  Streams& streams_;
  std::int64_t first_row_ = 0;
  std::vector<std::uint8_t> partners_;
  std::vector<std::uint8_t> lone_;
  std::vector<Column> shared_;
  std::vector<Column> narrower_;
};

}  // namespace

Streams arrange(const Pattern& a, Range rows) {
  Streams streams{rows, {}, {}, {}};
  streams.indices.reserve(a.row_ptr[rows.end] - a.row_ptr[rows.begin] + most_ahead);
  Arranger arranger(a, streams);
  const auto mark = [&](std::int64_t row) {
    streams.windows.push_back(
        {std::ssize(streams.tasks), std::ssize(streams.indices), a.row_ptr[row] - a.row_ptr[rows.begin]});
  };
  for (std::int64_t row = rows.begin; row < rows.end; row += window_rows) {
    mark(row);
    arranger.add_window({row, std::min(row + window_rows, rows.end)});
  }
  mark(rows.end);
  streams.indices.resize(streams.indices.size() + most_ahead, 0);
  streams.indices.shrink_to_fit();
  streams.tasks.shrink_to_fit();
  return streams;
}

template <class T>
void pack_values(const Matrix<T>& a, const Streams& streams, Array<T>& values) {
  values.resize(streams.windows.back().value);
  const Column* indices = streams.indices.data();
  T* to = values.data();
  for (std::int64_t window = 0; window + 1 < std::ssize(streams.windows); ++window) {
    for (std::int64_t k = streams.windows[window].task; k < streams.windows[window + 1].task; ++k) {
      const Task& task = streams.tasks[k];
      T* own = to + std::int64_t{task.shared} * task.height;
      place_entries(
          a, streams.rows.begin + window * window_rows, task, {indices, indices + task.shared},
          [&](std::int64_t place, std::int64_t entry) { to[place] = a.values[entry]; },
          [&](std::int64_t place, std::int64_t entry) { own[place] = a.values[entry]; });
      indices += task.shared + own_entries(task);
      to = own + own_entries(task);
    }
  }
}

SW_INSTANTIATE_FUNCTION(SW_VALUE_TYPES, pack_values);

}  // namespace sparsewise::spmm::groups
