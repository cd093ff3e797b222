#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

#include "base/files.h"

namespace paddock::lifecycle {

struct UploadLimits {
  uint64_t max_size = 500'000'000'000;  // of one upload
  uint64_t quota = 500'000'000'000;     // of all of one developer's together

  std::function<std::filesystem::space_info(const Path&)> measure_disk = [](const Path& folder) {
    return std::filesystem::space(folder);
  };
};

// What a file would bring the totals to. Each includes the other files that are on their way.
struct UploadDemand {
  std::string_view owner;
  bool is_admin = false;
  uint64_t of_upload = 0;
  uint64_t of_owner = 0;
  uint64_t of_owner_on_disk = 0;  // on the disk that receives it, which leaves out what is in S3
  uint64_t still_to_come = 0;     // of this file
};

// Throws, with the way out, unless it keeps to the limits and leaves room for everyone else.
void require_room(const UploadDemand& demand, const UploadLimits& limits,
                  const std::filesystem::space_info& disk);

}  // namespace paddock::lifecycle
