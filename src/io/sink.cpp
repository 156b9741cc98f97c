#include "io/sink.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <map>
#include <sparsewise/error.hpp>

#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace sparsewise::io {
namespace {

int filter_for(const std::filesystem::path& path) {
  const std::map<std::string, int> filters{{".gz", ARCHIVE_FILTER_GZIP},
                                           {".bz2", ARCHIVE_FILTER_BZIP2},
                                           {".xz", ARCHIVE_FILTER_XZ},
                                           {".zst", ARCHIVE_FILTER_ZSTD}};
  const auto found = filters.find(lower_case(path.extension().string()));
  return found == filters.end() ? ARCHIVE_FILTER_NONE : found->second;
}

}  // namespace

Sink::Sink(const std::filesystem::path& path)
    : name_(path.string()), file_(path), archive_(archive_write_new(), archive_write_free) {
  const auto push = [](archive* /*archive*/, void* self, const void* bytes, std::size_t count) -> la_ssize_t {
    try {
      static_cast<Sink*>(self)->file_.write({static_cast<const char*>(bytes), count});
      return static_cast<la_ssize_t>(count);
    } catch (...) {
      static_cast<Sink*>(self)->failure_ = std::current_exception();
      return -1;
    }
  };
  const bool is_zip = lower_case(path.extension().string()) == ".npz";
  check(archive_write_add_filter(archive_.get(), filter_for(path)) == ARCHIVE_OK);
  // Without a time stamp, the same matrix gives the same bytes.
  archive_write_set_filter_option(archive_.get(), "gzip", "timestamp", nullptr);
  check((is_zip ? archive_write_set_format_zip : archive_write_set_format_raw)(archive_.get()) == ARCHIVE_OK);
  // Higher levels take several times as long, and gain little on binary numbers.
  if (is_zip) archive_write_set_format_option(archive_.get(), "zip", "compression-level", "1");
  check(archive_write_set_bytes_per_block(archive_.get(), 0) == ARCHIVE_OK &&
        archive_write_open(archive_.get(), this, nullptr, push, nullptr) == ARCHIVE_OK);
  if (!is_zip) begin_member("", 0);
}

void Sink::begin_member(const std::string& name, std::size_t bytes) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  if (!name.empty()) {
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(bytes));
  }
  check(archive_write_header(archive_.get(), entry.get()) == ARCHIVE_OK);
}

void Sink::write(std::string_view bytes) {
  constexpr std::size_t piece_bytes = 1 << 16;  // xz takes a second for a megabyte.
  for (std::size_t done = 0; done < bytes.size(); done += piece_bytes) {
    check_interrupt();
    const std::string_view piece = bytes.substr(done, piece_bytes);
    check(archive_write_data(archive_.get(), piece.data(), piece.size()) == std::ssize(piece));
  }
}

void Sink::commit() {
  check(archive_write_close(archive_.get()) == ARCHIVE_OK);
  file_.commit();
}

void Sink::check(bool succeeded) const {
  if (failure_) std::rethrow_exception(failure_);
  if (succeeded) return;
  const char* cause = archive_error_string(archive_.get());
  throw Error(ErrorCode::io, concat("cannot write: ", cause == nullptr ? "compression failed" : cause),
              {.file = name_});
}

}  // namespace sparsewise::io
