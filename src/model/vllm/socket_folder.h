#pragma once

#include "base/os/file_lock.h"
#include "base/os/files.h"

namespace paddock::vllm {

// A temporary folder that only this user can enter, with a path short enough for Unix sockets.
// Making one removes those that killed processes have left.
class SocketFolder {
 public:
  SocketFolder();

  const Path& path() const { return folder_.path(); }

 private:
  TemporaryFolder folder_;
  std::optional<FileLock> lock_;
};

}  // namespace paddock::vllm
