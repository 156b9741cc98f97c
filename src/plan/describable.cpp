#include "plan/describable.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.hpp"

namespace sparsewise::planner {
namespace {

// Room for a whole reason, so that it is allocated once.
constexpr std::size_t usual_reason_length = 320;

// Shares come from small samples, so finer figures would claim too much.
std::string share_text(double share) {
  const auto tenths = std::lround(10 * share);
  return tenths >= 10 ? "nearly all" : concat("about ", 10 * tenths, "%");
}

bool is_for(const Trait& trait, std::string_view kernel) {
  return std::ranges::any_of(std::views::split(trait.kernels, ' '),
                             [&](const auto& name) { return std::ranges::equal(name, kernel); });
}

bool holds(const Trait& trait, const Outcome& outcome) {
  if (trait.feature.empty()) return true;
  const double value = outcome.feature(trait.feature);
  return value >= trait.least && value <= trait.most;
}

void add_evidence(std::string& text, const Trait& trait, const Outcome& outcome) {
  const bool has_share = trait.evidence.starts_with('%');
  text += "; ";
  if (has_share) text += share_text(outcome.feature(trait.feature));
  text += trait.evidence.substr(has_share ? 1 : 0);
}

}  // namespace

double Outcome::feature(std::string_view name) const {
  const auto found = std::ranges::find(features, name, &Feature::name);
  return found == features.end() ? NAN : found->value;
}

void add_trait(std::string& text, std::span<const Trait> traits, const Outcome& outcome) {
  bool has_traits = false;
  for (const Trait& trait : traits) {
    if (!is_for(trait, outcome.kernel)) continue;
    has_traits = true;
    if (!holds(trait, outcome)) continue;
    if (!trait.evidence.empty()) add_evidence(text, trait, outcome);
    text.append(trait.evidence.empty() ? "; " : ", so ").append(outcome.kernel).append(" ").append(trait.use);
    return;
  }
  if (has_traits) return;
  for (const Trait& trait : traits) {
    if (!trait.feature.empty() && holds(trait, outcome)) return add_evidence(text, trait, outcome);
  }
}

std::string rows_text(std::string_view subject, double rows, double entries, const Outcome& outcome) {
  std::string text;
  text.reserve(usual_reason_length);
  text += subject;
  if (entries == 0) {
    text += " has no entries";
    return text;
  }
  const double mean = entries / rows;
  const std::string length = amount_text(mean);
  text.append(" has ").append(to_text(std::llround(rows))).append(rows == 1 ? " row of " : " rows of ");
  text.append(length).append(length == "1" ? " entry" : " entries");
  const double longest = std::round(mean * outcome.feature("row_max_over_mean"));
  if (rows == 1 || longest == mean) return text;
  text += " on average";
  if (!std::isnan(longest)) text.append(" and ").append(to_text(std::llround(longest))).append(" at most");
  return text;
}

std::string amount_text(double amount) {
  if (amount < 0.1) return amount > 0 ? "under 0.1" : "0";
  if (amount >= 10) return to_text(std::llround(amount));
  const auto tenths = std::llround(10 * amount);
  return tenths % 10 == 0 ? to_text(tenths / 10) : concat(tenths / 10, ".", tenths % 10);
}

}  // namespace sparsewise::planner
