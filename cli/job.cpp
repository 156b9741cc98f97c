#include "job.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

#include "files.hpp"
#include "generate/phases.hpp"
#include "ops/gpu.hpp"
#include "tables/corpus.hpp"

namespace sparsewise::cli {

Argument operation_argument(std::string& operation) {
  return {.names = "--op", .target = &operation, .help = "The operation", .choices = operation_names()};
}

Argument values_argument(std::string& form) {
  return {.names = "--values",
          .target = &form,
          .help = "Make real ones complex: as they are, or turned by phases that keep a symmetric matrix Hermitian",
          .choices = value_forms()};
}

void require_device(Device device) {
  if (device == Device::cuda) gpu::require_available();
}

Argument corpus_argument(std::vector<std::string>& sources, bool required) {
  return {.names = "FILES",
          .target = &sources,
          .help = "Matrix files, recipes, folders, or .txt files that list files and recipes",
          .required = required,
          .role = Role::corpus};
}

std::vector<std::string> split_at_commas(const std::vector<std::string>& words) {
  std::vector<std::string> items;
  for (const std::string& word : words) {
    std::istringstream parts(word);
    for (std::string item; std::getline(parts >> std::ws, item, ',');) {
      if (!item.empty()) items.push_back(item);
    }
  }
  return items;
}

Job::Job(const Operation& operation, std::span<const std::string> sources, const ValueChoice& values,
         const Options& options) {
  if (sources.size() > operation.most_matrices) {
    throw UsageError(
        concat(sources.size(), " matrices were given, but ", operation.name, " takes ", operation.most_matrices));
  }
  const auto keep = [&]<class T, class I>(Csr<T, I> a) {
    const auto kept = std::make_shared<Csr<T, I>>(std::move(a));
    matrices_.push_back(kept);
    views_.emplace_back(kept->view());
  };
  std::vector<AnyCsr> loaded;
  for (const std::string& source : sources) {
    io::MatrixFile file = load(source);
    io::give_patterns_random_values(file);
    loaded.push_back(in_value_form(std::move(file.matrix), values.form));
  }
  // The factors of a product have one type.
  const bool any_complex = std::ranges::any_of(loaded, is_complex);
  for (AnyCsr& matrix : loaded) {
    if (any_complex) matrix = in_value_form(std::move(matrix), "complex");
    std::visit(
        [&]<class T, class I>(Csr<T, I>& a) {
          values.single_precision ? keep(convert<SingleOf<T>, I>(std::move(a))) : keep(std::move(a));
        },
        matrix);
  }
  planning_ = {};
  problem_ = operation.problem(views_, options);
}

}  // namespace sparsewise::cli
