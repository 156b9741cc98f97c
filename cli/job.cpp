#include "job.hpp"

#include <sstream>
#include <utility>

#include "files.hpp"
#include "ops/gpu.hpp"
#include "tables/corpus.hpp"

namespace sparsewise::cli {

Argument operation_argument(std::string& operation) {
  return {.names = "--op", .target = &operation, .help = "The operation", .choices = operation_names()};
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

Job::Job(const Operation& operation, std::span<const std::string> sources, bool single_precision,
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
  for (const std::string& source : sources) {
    io::MatrixFile file = load(source);
    io::give_patterns_random_values(file);
    std::visit(
        [&]<class T, class I>(Csr<T, I>& a) {
          single_precision ? keep(convert<float, I>(std::move(a))) : keep(convert<double, I>(std::move(a)));
        },
        file.matrix);
  }
  planning_ = {};
  problem_ = operation.problem(views_, options);
}

}  // namespace sparsewise::cli
