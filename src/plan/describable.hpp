// The part of a report's reason that speaks of the matrix. It uses only what planning has found out anyway.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "base/features.hpp"

namespace sparsewise::planner {

/// What the planner knows once it has built a kernel.
struct Outcome {
  std::string_view kernel;
  std::size_t bytes = 0;              ///< The kernel's own.
  std::span<const Feature> features;  ///< Empty unless the choice needed them.

  /// NaN if it is not known.
  [[nodiscard]] double feature(std::string_view name) const;
};

/// A problem that can say what its matrix is like, and how that suits a kernel.
class Describable {
 public:
  virtual ~Describable() = default;

  /// It runs for every plan, however small, so it reads none of the matrix's arrays.
  [[nodiscard]] virtual std::string describe(const Outcome& outcome) const = 0;
};

/// A property of a matrix, and what a kernel makes of it.
struct Trait {
  std::string_view kernels;  ///< With spaces between them.
  std::string_view use;
  std::string_view evidence{};  ///< A leading % stands for the feature, as a share.
  /// The trait holds if this lies in the range. Without one, it holds of whatever the kernel accepts.
  std::string_view feature{};
  double least = 0;
  double most = std::numeric_limits<double>::infinity();
};

/// Appends the kernel's first trait that holds. A kernel with no traits gets the evidence of any other's.
void add_trait(std::string& text, std::span<const Trait> traits, const Outcome& outcome);

/// "`subject` has 100 rows of 4.6 entries on average", with the longest if that is known.
std::string rows_text(std::string_view subject, double rows, double entries, const Outcome& outcome);

/// "4.6", "460": one decimal where it says something.
std::string amount_text(double amount);

}  // namespace sparsewise::planner
