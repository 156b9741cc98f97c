#pragma once

#include <exception>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "base/atomic_file.hpp"

struct archive;

namespace sparsewise::io {

/// An atomic file that is compressed as its extension says. An .npz file is a zip archive.
class Sink {
 public:
  explicit Sink(const std::filesystem::path& path);
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;

  /// In an archive, what is written from now on goes into this member.
  void begin_member(const std::string& name, std::size_t bytes);
  void write(std::string_view bytes);
  void commit();

 private:
  void check(bool succeeded) const;

  std::string name_;
  AtomicFile file_;
  std::exception_ptr failure_;  // Held while libarchive's C frames unwind.
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace sparsewise::io
