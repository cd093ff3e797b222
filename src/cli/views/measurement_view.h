#pragma once

#include <string>

#include "base/json/json.h"

// The family-friendly score and the profile, in words. A description has a fact on each line.
namespace paddock::cli {

std::string describe_safety(const Json& safety);

// Of a profile's `targets` and its workload.
std::string describe_throughput(const Json& profile);

// One line for each level.
std::string describe_latencies(const Json& latencies);

}  // namespace paddock::cli
