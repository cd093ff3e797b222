#pragma once

#include <cstdint>
#include <string_view>

#include "base/json/json.h"

// How busy a worker is, whatever its engine.
namespace paddock::protocol {

// For an autoscaler: a gauge of users' requests in flight. It needs no key, and says nothing else.
inline constexpr std::string_view kLoadMetricPath = "/metrics/load";
inline constexpr std::string_view kLoadMetric = "paddock_worker_requests_in_flight";

// For the profiler: the requests since the worker began, less the caller's own checks.
inline constexpr std::string_view kOtherTrafficPath = "/traffic";

struct OtherTraffic {
  int64_t begun = 0;
  int64_t in_flight = 0;
};

Json to_json(const OtherTraffic& traffic);
OtherTraffic parse_other_traffic(std::string_view body);

}  // namespace paddock::protocol
