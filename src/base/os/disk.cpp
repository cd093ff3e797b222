#include "base/os/disk.h"

#include <sys/stat.h>

namespace paddock {

Disk disk_of(const Path& folder) {
  Path existing = std::filesystem::current_path() / folder;
  struct stat status{};
  while (::stat(existing.c_str(), &status) != 0 && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  Disk disk{.id = static_cast<uint64_t>(status.st_dev)};
  std::error_code unknown;
  const std::filesystem::space_info space = std::filesystem::space(existing, unknown);
  if (!unknown && space.capacity != 0) disk.free_bytes = space.available;
  return disk;
}

}  // namespace paddock
