#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "base/os/files.h"
#include "domain/submission/record.h"

namespace paddock::lifecycle {

struct UploadLimits {
  uint64_t max_size = 500'000'000'000;  // of one upload
  uint64_t quota = 500'000'000'000;     // of all of one developer's together

  std::function<std::filesystem::space_info(const Path&)> measure_disk = [](const Path& folder) {
    return std::filesystem::space(folder);
  };
};

// Each throws, with the way out, unless a file fits. The totals include that file, and any others
// that are on their way.
void require_within_limits(const submission::Owner& owner, uint64_t of_upload, uint64_t of_owner,
                           const UploadLimits& limits);

// `of_owner` is on this disk, or will be once `to_come` more bytes have been written there.
void require_disk_room(const submission::Owner& owner, uint64_t of_owner, uint64_t to_come,
                       const std::filesystem::space_info& disk);

}  // namespace paddock::lifecycle
