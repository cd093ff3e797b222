#pragma once

#include <cstdint>

#include "base/os/files.h"

namespace paddock {

struct Disk {
  uint64_t id = 0;
  uint64_t free_bytes = UINT64_MAX;  // as large as can be where the disk does not tell
};

// The disk that a folder is on, or would be on once it is made.
Disk disk_of(const Path& folder);

}  // namespace paddock
