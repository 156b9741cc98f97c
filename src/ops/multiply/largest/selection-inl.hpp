// Keeps the k best entries of a row. A heap would mispredict at each level, so this has almost no branches.
//
// Entries that reach a bar are appended to a list. When that is long, it is dealt into a few more than k groups. The
// k-th best of the groups' winners is a new bar, which about 1.5 k entries reach. So few are then ranked by comparing
// each with each.
#if defined(SPARSEWISE_LARGEST_SELECTION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPARSEWISE_LARGEST_SELECTION_INL
#undef SPARSEWISE_LARGEST_SELECTION_INL
#else
#define SPARSEWISE_LARGEST_SELECTION_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/memory.hpp"
#include "ops/multiply/compress-inl.hpp"
#include "ops/multiply/largest/candidates.hpp"
#include "ops/multiply/largest/finder.hpp"

HWY_BEFORE_NAMESPACE();
namespace sparsewise::largest::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using sparsewise::HWY_NAMESPACE::compress;

using Doubles = hn::ScalableTag<double>;
using Ranks = hn::RebindToSigned<Doubles>;
constexpr std::int64_t lanes = hn::MaxLanes(Doubles());
constexpr double infinity = std::numeric_limits<double>::infinity();

// Ranking takes size² / lanes steps.
constexpr std::int64_t most_ranked = std::max<std::int64_t>(16, 16 * lanes);
// The first bar comes from this many, since appending them costs less than mispredicting a few.
constexpr std::int64_t first_limit = 256;
// Later ones come sooner, since each entry that is appended is then a misprediction.
constexpr std::int64_t limit_per_kept = 3;

template <class T>
HWY_INLINE hn::Vec<Doubles> load_as_doubles(const T* from) {
  if constexpr (std::is_same_v<T, double>) {
    return hn::LoadU(Doubles(), from);
  } else {
    return hn::PromoteTo(Doubles(), hn::LoadU(hn::Rebind<T, Doubles>(), from));
  }
}

/// A vector of candidates.
struct Lanes {
  hn::Vec<Doubles> values;
  hn::Vec<Doubles> columns;

  static HWY_INLINE Lanes all(double value, double column) {
    return {hn::Set(Doubles(), value), hn::Set(Doubles(), column)};
  }
  static HWY_INLINE Lanes load(const double* value, const double* column) {
    return {hn::LoadU(Doubles(), value), hn::LoadU(Doubles(), column)};
  }
  HWY_INLINE void store(double* value, double* column) const {
    hn::StoreU(values, Doubles(), value);
    hn::StoreU(columns, Doubles(), column);
  }

  [[nodiscard]] HWY_INLINE hn::Mask<Doubles> beat(const Lanes& others) const {
    return hn::Or(hn::Gt(values, others.values),
                  hn::And(hn::Eq(values, others.values), hn::Lt(columns, others.columns)));
  }
};

/// For each of `these`, how many of a list come before it.
template <bool ByValue>
HWY_INLINE hn::Vec<Ranks> ranks_among(const double* values, const double* columns, std::int64_t size, Lanes these) {
  auto ranks = hn::Zero(Ranks());
  for (std::int64_t k = 0; k < size; ++k) {
    const Lanes other = Lanes::all(values[k], columns[k]);
    const auto before = ByValue ? other.beat(these) : hn::Lt(other.columns, these.columns);
    ranks = hn::Sub(ranks, hn::VecFromMask(Ranks(), hn::RebindMask(Ranks(), before)));
  }
  return ranks;
}

/// The one that `rank` others beat. The list is padded to whole vectors with candidates that beat none.
HWY_NOINLINE inline Candidate of_rank(const double* values, const double* columns, std::int64_t size,
                                      std::int64_t rank) {
  auto places = hn::Zero(Ranks());
  for (std::int64_t k = 0; k < size; k += lanes) {
    const auto ranks = ranks_among<true>(values, columns, size, Lanes::load(values + k, columns + k));
    const auto numbers = hn::Add(hn::Iota(Ranks(), 0), hn::Set(Ranks(), k));
    places = hn::IfThenElse(hn::Eq(ranks, hn::Set(Ranks(), rank)), numbers, places);
  }
  const std::int64_t place = hn::GetLane(hn::SumOfLanes(Ranks(), places));
  return {values[place], columns[place]};
}

class Selection {
 public:
  /// The threshold has been rounded to the product's type.
  explicit Selection(const Largest& wanted)
      : top_k_(std::min(wanted.top_k.value_or(max_dimension), max_dimension)),
        groups_(ceil_div(top_k_ + ceil_div(top_k_, 2), lanes) * lanes),
        first_bar_{wanted.threshold.value_or(-infinity), wanted.threshold ? -infinity : infinity},
        largest_first_(wanted.largest_first) {
    start();
  }

  /// Each column is offered once. The arrays go on with zeros to a whole vector.
  template <class T>
  HWY_INLINE void offer(const T* values, const Column* columns, std::int64_t count) {
    for (std::int64_t first = 0; first < count; first += first_limit) {
      const std::int64_t end = std::min(first + first_limit, count);
      append_each(first, end, [&](std::int64_t k) HWY_ATTR {
        return Lanes{load_as_doubles(values + k), load_as_doubles(columns + k)};
      });
      if (list_.size >= limit_) prune();
    }
  }

  /// Offers and clears the sums of some whole blocks of columns, which lie beyond all that were offered before.
  template <class T>
  HWY_NOINLINE void sweep(T* sums, Range columns) {
    const hn::ScalableTag<T> tag;
    constexpr std::int64_t width = hn::MaxLanes(tag);
    constexpr std::int64_t step = std::max(4 * width, lanes);
    auto least = hn::Set(tag, least_to_pass<T>());
    for (std::int64_t first = 0; first < columns.size(); first += step) {
      auto reaches = hn::Ge(hn::LoadU(tag, sums + first), least);
      for (std::int64_t k = width; k < step; k += width) {
        reaches = hn::Or(reaches, hn::Ge(hn::LoadU(tag, sums + first + k), least));
      }
      if (HWY_UNLIKELY(!hn::AllFalse(tag, reaches))) {
        append_each(0, step, [&](std::int64_t k) HWY_ATTR {
          const auto base = hn::Set(Doubles(), static_cast<double>(columns.begin + first + k));
          return Lanes{load_as_doubles(sums + first + k), hn::Add(hn::Iota(Doubles(), 0), base)};
        });
        if (list_.size >= limit_) {
          prune();
          least = hn::Set(tag, least_to_pass<T>());
        }
      }
      for (std::int64_t k = 0; k < step; k += width) hn::StoreU(hn::Zero(tag), tag, sums + first + k);
    }
  }

  /// Appends what is kept, returns its number, and is ready for another row.
  template <class T>
  HWY_INLINE std::int64_t finish(Entries<T>& found) {
    if (list_.size > top_k_) prune();
    const std::int64_t size = list_.size;
    const std::size_t first = found.values.size();
    found.col_idx.resize(first + size);
    found.values.resize(first + size);
    write_in_order(found.col_idx.data() + first, found.values.data() + first);
    start();
    return size;
  }

 private:
  void start() {
    list_.size = 0;
    bar_ = first_bar_;
    limit_ = std::max(first_limit, 4 * top_k_);
  }

  // For a column beyond the bar's.
  template <class T>
  [[nodiscard]] T least_to_pass() const {
    const auto value = static_cast<T>(bar_.value);
    return bar_.column == infinity ? value : std::nextafter(value, std::numeric_limits<T>::infinity());
  }

  // Appends those that are not zero, and reach the bar. `load` may read the list itself, from its end onwards.
  template <class Load>
  HWY_INLINE void append_each(std::int64_t begin, std::int64_t end, const Load& load) {
    list_.make_room(end - begin);
    const Lanes behind_bar = Lanes::all(bar_.value, bar_.column + 1);
    double* values = list_.values.data();
    double* columns = list_.columns.data();
    std::int64_t size = list_.size;
    for (std::int64_t k = begin; k < end; k += lanes) {
      const Lanes offered = load(k);
      const auto passes = hn::AndNot(hn::Eq(offered.values, hn::Zero(Doubles())), offered.beat(behind_bar));
      const Lanes kept{compress(Doubles(), offered.values, passes), compress(Doubles(), offered.columns, passes)};
      kept.store(values + size, columns + size);
      size += static_cast<std::int64_t>(hn::CountTrue(Doubles(), passes));
    }
    list_.size = size;
  }

  HWY_INLINE void pad() {
    Lanes::all(-infinity, infinity).store(list_.values.data() + list_.size, list_.columns.data() + list_.size);
  }

  HWY_INLINE void raise_bar(Candidate bar) {
    bar_ = bar;
    const std::int64_t size = std::exchange(list_.size, 0);
    const double* values = list_.values.data();
    const double* columns = list_.columns.data();
    append_each(0, size, [&](std::int64_t k) HWY_ATTR { return Lanes::load(values + k, columns + k); });
  }

  [[nodiscard]] HWY_INLINE Candidate bar_from_groups() const {
    const double* values = list_.values.data();
    const double* columns = list_.columns.data();
    double winning_values[most_ranked];
    double winning_columns[most_ranked];
    for (std::int64_t group = 0; group < groups_; group += lanes) {
      Lanes best = Lanes::load(values + group, columns + group);
      for (std::int64_t k = group + groups_; k < list_.size; k += groups_) {
        const Lanes rival = Lanes::load(values + k, columns + k);
        const auto wins = rival.beat(best);
        best = {hn::IfThenElse(wins, rival.values, best.values), hn::IfThenElse(wins, rival.columns, best.columns)};
      }
      best.store(winning_values + group, winning_columns + group);
    }
    return of_rank(winning_values, winning_columns, groups_, top_k_ - 1);
  }

  // Leaves the best `top_k_` of a longer list.
  HWY_NOINLINE void prune() {
    limit_ = std::max(limit_per_kept * top_k_, 2 * lanes);
    pad();
    if (2 * groups_ > most_ranked) return raise_bar(list_.of_rank(top_k_ - 1));
    for (; list_.size > 2 * groups_; pad()) raise_bar(bar_from_groups());
    if (list_.size > top_k_) raise_bar(of_rank(list_.values.data(), list_.columns.data(), list_.size, top_k_ - 1));
  }

  template <class T>
  HWY_INLINE void write_in_order(Column* HWY_RESTRICT kept_columns, T* HWY_RESTRICT kept_values) {
    const std::int64_t size = list_.size;
    const bool ranks_them = size <= most_ranked;
    if (!ranks_them) list_.sort(largest_first_);
    const double* values = list_.values.data();
    const double* columns = list_.columns.data();
    std::int64_t places[most_ranked];
    for (std::int64_t k = 0; ranks_them && k < size; k += lanes) {
      const Lanes these = Lanes::load(values + k, columns + k);
      hn::StoreU(largest_first_ ? ranks_among<true>(values, columns, size, these)
                                : ranks_among<false>(values, columns, size, these),
                 Ranks(), places + k);
    }
    for (std::int64_t k = 0; k < size; ++k) {
      const std::int64_t place = ranks_them ? places[k] : k;
      kept_columns[place] = static_cast<Column>(columns[k]);
      kept_values[place] = static_cast<T>(values[k]);
    }
  }

  std::int64_t top_k_;
  std::int64_t groups_;
  Candidate first_bar_;
  bool largest_first_;
  Candidates list_;
  Candidate bar_{};  // The worst that is still appended.
  std::int64_t limit_ = 0;
};

}  // namespace sparsewise::largest::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
