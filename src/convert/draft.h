#pragma once

#include <optional>

#include "base/files.h"

namespace paddock::convert {

// A folder beside the destination in which an artifact is put together. Unless it is published, it
// vanishes and the destination stays as it was.
class Draft {
 public:
  // Removes the drafts that killed jobs left for this destination. Throws Invalid if the
  // destination holds anything but an earlier artifact.
  explicit Draft(const Path& destination);

  const Path& path() const { return path_; }

  void publish();

 private:
  Path destination_;
  TemporaryFolder workspace_;
  File lock_;  // tells other jobs that the workspace is in use
  Path path_;
};

}  // namespace paddock::convert
