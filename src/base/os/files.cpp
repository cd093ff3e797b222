#include "base/os/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/crypto/hash.h"
#include "base/error.h"
#include "base/strings.h"

namespace paddock {
namespace {

int open_flags(File::Mode mode) {
  if (mode == File::Mode::Read) return O_RDONLY;
  return O_RDWR | O_CREAT | (mode == File::Mode::Replace ? O_TRUNC : 0);
}

// Repeats `step(bytes done)` until `size` bytes have moved or a step moves none.
template <typename Step>
size_t transfer(std::string_view action, const Path& path, size_t size, Step step) {
  size_t done = 0;
  while (done < size) {
    const ssize_t moved = step(done);
    if (moved == 0) break;
    if (moved < 0 && errno != EINTR) fail_on_file(action, path, errno);
    if (moved > 0) done += static_cast<size_t>(moved);
  }
  return done;
}

}  // namespace

void fail_on_file(std::string_view action, const Path& path, int error_number) {
  const std::string attempt = fmt::format("cannot {} {}", action, path.string());
  const std::string reason = to_lower(std::generic_category().message(error_number));
  switch (error_number) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      fail(ErrorKind::Unavailable, "{}: the disk is full ({}); free some space or use another disk",
           attempt, reason);
    case ENOENT:
      fail(ErrorKind::NotFound, "{}: {}; check the path", attempt, reason);
    case EACCES:
    case EPERM:
    case EROFS:
      fail(ErrorKind::Denied, "{}: {}; change its permissions or use another path", attempt,
           reason);
    case EEXIST:
    case EISDIR:
    case ENOTDIR:
    case ENOTEMPTY:
    case ENAMETOOLONG:
      fail(ErrorKind::Invalid, "{}: {}; check the path", attempt, reason);
    default:
      fail(ErrorKind::Unavailable, "{}: {}", attempt, reason);
  }
}

File::File(Path path, Mode mode, int permissions)
    : path_(std::move(path)),
      descriptor_(::open(path_.c_str(), open_flags(mode) | O_CLOEXEC, permissions)) {
  if (descriptor_ < 0) fail_on_file(mode == Mode::Read ? "read" : "write", path_, errno);
  if (mode == Mode::Update) ::lseek(descriptor_, 0, SEEK_END);
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

uint64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail_on_file("read", path_, errno);
  return static_cast<uint64_t>(status.st_size);
}

size_t File::read(std::span<std::byte> buffer) {
  return transfer("read", path_, buffer.size(), [&](size_t done) {
    return ::read(descriptor_, buffer.data() + done, buffer.size() - done);
  });
}

size_t File::read_at(uint64_t offset, std::span<std::byte> buffer) const {
  return transfer("read", path_, buffer.size(), [&](size_t done) {
    return ::pread(descriptor_, buffer.data() + done, buffer.size() - done,
                   static_cast<off_t>(offset + done));
  });
}

void File::append(std::span<const std::byte> bytes) {
  transfer("write", path_, bytes.size(), [&](size_t done) {
    return ::write(descriptor_, bytes.data() + done, bytes.size() - done);
  });
}

void File::write_at(uint64_t offset, std::span<const std::byte> bytes) {
  transfer("write", path_, bytes.size(), [&](size_t done) {
    return ::pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                    static_cast<off_t>(offset + done));
  });
}

void File::resize(uint64_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail_on_file("write", path_, errno);
  ::lseek(descriptor_, 0, SEEK_END);
}

void File::sync() {
  if (::fsync(descriptor_) != 0) fail_on_file("write", path_, errno);
}

void File::lock() {
  while (::flock(descriptor_, LOCK_EX) != 0) {
    if (errno != EINTR) fail_on_file("lock", path_, errno);
  }
}

bool File::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail_on_file("lock", path_, errno);
  return false;
}

std::string read_file(const Path& path, uint64_t max_bytes) {
  constexpr size_t kPiece = size_t{1} << 16U;
  File file(path, File::Mode::Read);
  const uint64_t stated_size = file.size();  // 0 for pipes and kernel files
  std::string content;
  while (stated_size <= max_bytes && content.size() <= max_bytes) {
    const size_t start = content.size();
    content.resize(start + kPiece);
    const size_t got = file.read(std::as_writable_bytes(std::span(content).subspan(start)));
    content.resize(start + got);
    if (got < kPiece && content.size() <= max_bytes) return content;
  }
  fail(ErrorKind::Invalid, "{} is larger than the limit of {}; is it the right file?",
       path.string(), format_bytes(max_bytes));
}

void write_file(const Path& path, std::string_view content, int permissions) {
  const Path draft = fmt::format("{}.{}.partial", path.string(), random_hex(4));
  try {
    File file(draft, File::Mode::Replace, permissions);
    file.append(content);
    file.sync();
    move_into_place(draft, path);
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
}

void make_folder(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) fail_on_file("create", path, error.value());
}

void move_into_place(const Path& from, const Path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail_on_file("write", to, errno);
  File(to.has_parent_path() ? to.parent_path() : ".", File::Mode::Read).sync();
}

TemporaryFolder::TemporaryFolder(const Path& parent, std::string_view prefix)
    : path_(parent / (std::string(prefix) + random_hex(8))) {
  make_folder(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace paddock
