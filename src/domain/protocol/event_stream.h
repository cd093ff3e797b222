#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"

// Server-sent events, as OpenAI uses them: each has data and nothing else.
namespace paddock::protocol {

// The data of a stream's last event, and that event.
inline constexpr std::string_view kEndOfStream = "[DONE]";
inline constexpr std::string_view kLastEvent = "data: [DONE]\n\n";

std::string encode_event(const Json& data);

// Finds the events in a body, however it is cut into pieces.
class EventParser {
 public:
  // The data of each event that these bytes complete. Throws Unavailable for one over 64 MiB.
  std::vector<std::string> push(std::string_view bytes);

 private:
  void end_line(std::vector<std::string>& events);

  std::string line_;
  std::string data_;
  bool after_carriage_return_ = false;
};

}  // namespace paddock::protocol
