#pragma once

#include <string_view>

#include "base/clock.h"

// How a slow worker is told from a frozen one. To a caller that sends this header, an answer that
// takes a while comes as an event stream, with a comment every interval in which the worker's
// engine is idle or gets on. The answer, or the failure, is then an event.
namespace paddock::protocol {

inline constexpr std::string_view kHeartbeatHeader = "X-Paddock-Heartbeat";
inline constexpr std::string_view kHeartbeat = ":\n\n";
inline constexpr Seconds kHeartbeatInterval{1};

// A worker that has been silent for this long is given up.
inline constexpr Seconds kStallTimeout{15};

}  // namespace paddock::protocol
