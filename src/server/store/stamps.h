#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/store/database.h"

// Questions about all submissions that need none of them parsed.
namespace paddock::store {

// Whatever changes a submission's status or results writes a line to its log, so a copy of its
// record is good for as long as its stamp stays the same.
struct Stamp {
  std::string submission_id;
  std::string status;
  int64_t last_log_line = 0;

  bool operator==(const Stamp&) const = default;
};

std::vector<Stamp> list_stamps(Sql& sql);  // in order of id

std::vector<std::string> serving_blend_ids(Sql& sql);

}  // namespace paddock::store
