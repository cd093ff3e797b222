#include "base/os/file_lock.h"

#include <sys/file.h>

#include <cerrno>

#include "base/clock.h"
#include "base/error.h"

namespace paddock {

std::optional<FileLock> FileLock::try_take(const Path& path, Kind kind) {
  File file(path, File::Mode::Update);
  if (::flock(file.descriptor(), (kind == Kind::Shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) {
    return FileLock(std::move(file));
  }
  if (errno != EWOULDBLOCK) fail_on_file("lock", path, errno);
  return std::nullopt;
}

FileLock FileLock::take(const Path& path, Kind kind, const std::stop_token& stop) {
  constexpr Seconds kPollInterval{0.02};
  do {
    if (std::optional<FileLock> lock = try_take(path, kind)) return std::move(*lock);
  } while (sleep_for(kPollInterval, stop));
  fail(ErrorKind::Unavailable, "stopped while waiting for {}", path.string());
}

// Closing is not enough: a child that is being started has a copy of the descriptor for a moment.
FileLock::~FileLock() {
  if (file_.descriptor() >= 0) ::flock(file_.descriptor(), LOCK_UN);
}

}  // namespace paddock
