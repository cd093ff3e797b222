#pragma once

#include <optional>
#include <stop_token>

#include "base/os/files.h"

namespace paddock {

// An advisory lock, between threads as between processes. It ends with this object, or with the
// process however that dies. The file is made if need be.
class FileLock {
 public:
  enum class Kind { Shared, Exclusive };

  // Nothing if another holder is in the way.
  static std::optional<FileLock> try_take(const Path& path, Kind kind);

  // Throws Unavailable if a stop is requested first.
  static FileLock take(const Path& path, Kind kind, const std::stop_token& stop);

  FileLock(FileLock&&) noexcept = default;
  ~FileLock();

 private:
  explicit FileLock(File file) : file_(std::move(file)) {}

  File file_;
};

}  // namespace paddock
