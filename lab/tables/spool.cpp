#include "tables/spool.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <sparsewise/error.hpp>
#include <string>
#include <system_error>
#include <vector>

#include "base/text.hpp"

namespace sparsewise::io {
namespace {

std::string temporary_folder() {
  const char* named = std::getenv("TMPDIR");
  return named != nullptr && *named != 0 ? named : "/tmp";
}

void require_success(bool succeeded) {
  if (succeeded) return;
  const std::string cause = std::generic_category().message(errno);
  throw Error(ErrorCode::io, concat("cannot keep the table's numbers here: ", cause, "; set TMPDIR to another folder"),
              {temporary_folder()});
}

}  // namespace

Spool::Spool() {
  std::string name = temporary_folder() + "/sparsewise-XXXXXX";
  const int descriptor = mkstemp(name.data());
  require_success(descriptor >= 0);
  unlink(name.c_str());
  file_.reset(fdopen(descriptor, "w+b"));
  if (!file_) close(descriptor);
  require_success(file_ != nullptr);
}

void Spool::append(std::span<const double> numbers) {
  if (numbers.empty()) return;
  require_success(std::fwrite(numbers.data(), sizeof(double), numbers.size(), file_.get()) == numbers.size());
}

void Spool::replay(std::size_t count, const std::function<void(std::span<const double>)>& take) {
  require_success(std::fseek(file_.get(), 0, SEEK_SET) == 0);
  std::vector<double> numbers(count);
  for (std::size_t found = count; found == count;) {
    found = std::fread(numbers.data(), sizeof(double), count, file_.get());
    require_success(std::ferror(file_.get()) == 0);
    take(std::span(numbers).first(found));
  }
}

}  // namespace sparsewise::io
