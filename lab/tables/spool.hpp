// Numbers that are too many to keep in memory, and dear to parse again.
#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <span>

namespace sparsewise::io {

/// A file in the folder for temporary files. It has no name, so it goes with the process however that ends.
class Spool {
 public:
  Spool();

  void append(std::span<const double> numbers);

  /// Gives all the numbers back, `count` at a time and then the rest.
  void replay(std::size_t count, const std::function<void(std::span<const double>)>& take);

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace sparsewise::io
