#include "ops/multiply/largest/candidates.hpp"

#include <algorithm>

namespace sparsewise::largest {
namespace {

constexpr auto beats = [](const Candidate& left, const Candidate& right) {
  return left.value > right.value || (left.value == right.value && left.column < right.column);
};

}  // namespace

Candidate Candidates::of_rank(std::int64_t rank) const {
  std::vector<Candidate> pairs = as_pairs();
  std::ranges::nth_element(pairs, pairs.begin() + rank, beats);
  return pairs[rank];
}

void Candidates::sort(bool largest_first) {
  if (!largest_first && std::is_sorted(columns.begin(), columns.begin() + size)) return;
  std::vector<Candidate> pairs = as_pairs();
  if (largest_first) {
    std::ranges::sort(pairs, beats);
  } else {
    std::ranges::sort(pairs, {}, &Candidate::column);
  }
  for (std::int64_t k = 0; k < size; ++k) {
    values[k] = pairs[k].value;
    columns[k] = pairs[k].column;
  }
}

void Candidates::grow(std::int64_t room) {
  values.resize(room);
  columns.resize(room);
}

std::vector<Candidate> Candidates::as_pairs() const {
  std::vector<Candidate> pairs(size);
  for (std::int64_t k = 0; k < size; ++k) pairs[k] = {values[k], columns[k]};
  return pairs;
}

}  // namespace sparsewise::largest
