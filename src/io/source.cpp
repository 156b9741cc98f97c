#include "io/source.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <sparsewise/error.hpp>
#include <system_error>
#include <utility>
#include <vector>

#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace sparsewise::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t buffer_bytes = 32 << 10;
constexpr std::size_t start_bytes = 32;
constexpr int most_layers = 3;
constexpr std::size_t most_members_listed = 8;
// Indices keep a matrix from compressing nearly so well. Only endless repetition does.
constexpr std::int64_t most_expansion = 250;
constexpr std::int64_t harmless_bytes = std::int64_t{128} << 20;

fs::path path_of(archive_entry* member) {
  const char* name = archive_entry_pathname(member);
  return name == nullptr ? "" : name;
}

// macOS adds a member "._NAME" beside each file that it archives.
bool has_extension(const fs::path& member, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, lower_case(member.extension().string())) > 0 &&
         !member.filename().string().starts_with("._");
}

fs::path without_compression(const fs::path& member) {
  return has_extension(member, {".gz", ".bz2", ".xz", ".zst"}) ? member.parent_path() / member.stem() : member;
}

bool is_compressed(std::string_view start) {
  return start.starts_with("\x1F\x8B") || start.starts_with("\xFD\x37zXZ") || start.starts_with("\x28\xB5\x2F\xFD") ||
         (start.starts_with("BZh") && start.find("1AY&SY") == 4);
}

bool is_matrix(const fs::path& member) {
  return has_extension(without_compression(member), {".mtx", ".rb", ".hb", ".rua", ".rsa", ".rra", ".rza", ".pua",
                                                     ".psa", ".pra", ".cua", ".csa", ".cha", ".cra", ".cza"});
}

bool is_array(const fs::path& member) { return has_extension(member, {".npy"}) && !member.has_parent_path(); }

}  // namespace

Source::Source(fs::path path)
    : path_(std::move(path)),
      name_(path_.string()),
      buffer_(buffer_bytes),
      file_(nullptr, gzclose),
      archive_(nullptr, archive_read_free) {
  for (int layers = 1;; ++layers) {
    open();
    find_matrix();
    if (!array_name_.empty()) return;
    look_at_start();
    if (!is_compressed(start_)) return;
    if (layers == most_layers) {
      throw Error(ErrorCode::too_large,
                  concat("it is compressed more than ", most_layers, " times over; unpack it first"), {.file = name_});
    }
    unwrap();
  }
}

void Source::look_at_start() {
  std::string start(start_bytes, ' ');
  start.resize(read(start));
  start_ = std::move(start);
}

// Copies a compressed member, or what a second compression hid, to a file without a name, and goes on with that.
void Source::unwrap() {
  decltype(inner_) copy(std::tmpfile(), std::fclose);
  Array<char> bytes(buffer_bytes);
  bool copied = copy != nullptr;
  for (std::size_t count = 0; copied && (count = read(bytes)) > 0;) {
    copied = std::fwrite(bytes.data(), 1, count, copy.get()) == count;
  }
  if (!copied || std::fflush(copy.get()) != 0) {
    throw Error(ErrorCode::io, "cannot unpack it to a temporary file: " + std::generic_category().message(errno),
                {.file = name_});
  }
  verify();
  outer_bytes_ = stored_bytes();
  inner_ = std::move(copy);
  path_ = concat("/proc/self/fd/", fileno(inner_.get()));
}

// zlib undoes gzip, whose checksum libarchive ignores, and passes any other file through unchanged.
void Source::open() {
  archive_.reset(archive_read_new());
  past_members_ = false;
  ended_ = true;
  expanded_ = 0;
  file_.reset(gzopen(path_.c_str(), "rbe"));
  if (!file_) throw Error(ErrorCode::io, "cannot open: " + std::generic_category().message(errno), {.file = name_});
  for (const auto support :
       {archive_read_support_filter_bzip2, archive_read_support_filter_xz, archive_read_support_filter_zstd,
        archive_read_support_format_tar, archive_read_support_format_zip_streamable, archive_read_support_format_raw,
        archive_read_support_format_empty}) {
    support(archive_.get());
  }
  const auto pull = [](archive* /*archive*/, void* self, const void** bytes) -> la_ssize_t {
    *bytes = static_cast<Source*>(self)->buffer_.data();
    return static_cast<Source*>(self)->read_file();
  };
  if (archive_read_open(archive_.get(), this, nullptr, pull, nullptr) != ARCHIVE_OK) fail();
}

// The SuiteSparse collection keeps the matrix in NAME/NAME.mtx, among right-hand sides and the like.
// Any other archive must hold just one matrix, which is known only once all of it has gone by.
void Source::find_matrix() {
  std::vector<std::string> matrices;
  archive_entry* member = next_member();
  if (member == nullptr || archive_format(archive_.get()) == ARCHIVE_FORMAT_RAW) return;
  for (; member != nullptr; member = next_member()) {
    const fs::path name = path_of(member);
    if (is_array(name) && matrices.empty()) {
      array_name_ = name.stem();
      return;
    }
    if (!is_matrix(name)) continue;
    if (without_compression(name).stem() == name.parent_path().filename()) break;
    if (matrices.size() < most_members_listed) matrices.push_back(name.string());
  }
  if (member == nullptr) {
    if (matrices.size() != 1) {
      throw Error(ErrorCode::invalid_file,
                  matrices.empty() ? "the archive holds no .mtx file or other matrix"
                                   : "the archive holds several matrices; extract one of " + join(matrices, ", "),
                  {.file = name_});
    }
    if (std::error_code ignored; !fs::is_regular_file(path_, ignored)) {
      throw Error(ErrorCode::unsupported, "this archive cannot be read from a pipe", {.file = name_});
    }
    open();
    do member = next_member();
    while (member != nullptr && !is_matrix(path_of(member)));
    if (member == nullptr) fail();
  }
  name_ += concat(" (", path_of(member).string(), ")");
}

bool Source::next_array() {
  for (archive_entry* member = next_member(); member != nullptr; member = next_member()) {
    if (!is_array(path_of(member))) continue;
    array_name_ = path_of(member).stem();
    return true;
  }
  return false;
}

archive_entry* Source::next_member() {
  if (past_members_) return nullptr;
  finish_member();
  archive_entry* member = nullptr;
  const int status = archive_read_next_header(archive_.get(), &member);
  past_members_ = status == ARCHIVE_EOF;
  if (past_members_) return nullptr;
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail();
  ended_ = false;
  return member;
}

std::int64_t Source::read_file() {
  const int count = gzread(file_.get(), buffer_.data(), buffer_bytes);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  return status == Z_OK ? count : -1;
}

std::size_t Source::read(std::span<char> bytes) {
  std::size_t filled = start_.copy(bytes.data(), bytes.size());
  start_.erase(0, filled);
  while (!ended_ && filled < bytes.size()) {
    check_interrupt();
    const la_ssize_t count = archive_read_data(archive_.get(), &bytes[filled], bytes.size() - filled);
    if (count < 0) fail();
    ended_ = count == 0;
    count_expansion(count);
    filled += count;
  }
  return filled;
}

void Source::finish_member() {
  Array<char> rest(buffer_bytes);
  while (read(rest) > 0) continue;
}

void Source::verify() {
  finish_member();
  if (archive_format(archive_.get()) != ARCHIVE_FORMAT_RAW) {
    while (next_member() != nullptr) continue;
  }
  for (std::int64_t count = 1; count != 0; count = read_file()) {
    if (count < 0) fail();
    count_expansion(count);
  }
}

std::int64_t Source::stored_bytes() const {
  return outer_bytes_.value_or(gzdirect(file_.get()) != 0 ? gztell(file_.get()) : gzoffset(file_.get()));
}

void Source::count_expansion(std::int64_t bytes) {
  expanded_ += bytes;
  if (expanded_ <= harmless_bytes) return;
  const std::int64_t stored = stored_bytes();
  // The place in a pipe is unknown.
  if (stored < 0 || expanded_ <= harmless_bytes + most_expansion * stored) return;
  throw Error(
      ErrorCode::too_large,
      concat("it expands beyond the limit of 128 MiB and ", most_expansion, " times its own size; unpack it first"),
      {.file = name_});
}

void Source::fail() const {
  int status = Z_OK;
  const std::string_view zlib_message = gzerror(file_.get(), &status);
  const char* archive_message = archive_error_string(archive_.get());
  std::string cause = archive_message == nullptr ? "unexpected end of file" : archive_message;
  if (status != Z_OK) cause = zlib_message.substr(zlib_message.rfind(": ") + 2);  // zlib puts the path first.
  if (status == Z_ERRNO) throw Error(ErrorCode::io, "cannot read: " + cause, {.file = name_});
  throw Error(ErrorCode::invalid_file, "the file is damaged or cut short: " + cause, {.file = name_});
}

}  // namespace sparsewise::io
