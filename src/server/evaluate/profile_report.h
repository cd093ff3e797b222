#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"
#include "server/evaluate/profiler.h"

namespace paddock::evaluate {

// The size of each request of a profile.
struct Workload {
  int input_tokens = 1024;
  int output_tokens = 64;  // of each candidate
  int best_of = 8;
};

// What cut the profile short, and where the server's own counts of tokens belie the workload.
std::vector<std::string> warnings_of(const Profile& profile, const Workload& workload);

// The fields that docs/performance.md lists.
Json report_of(const Profile& profile, const Workload& workload, const ProfileOptions& options);

}  // namespace paddock::evaluate
