#include "domain/protocol/event_stream.h"

#include <utility>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::protocol {

std::string encode_event(const Json& data) { return "data: " + dump_json(data) + "\n\n"; }

std::vector<std::string> EventParser::push(std::string_view bytes) {
  constexpr size_t kMaxEvent = size_t{64} << 20U;
  std::vector<std::string> events;
  for (const char byte : bytes) {
    const bool after_return = std::exchange(after_carriage_return_, byte == '\r');
    if (byte != '\r' && byte != '\n') {
      line_ += byte;
    } else if (byte == '\r' || !after_return) {
      end_line(events);
    }
  }
  if (line_.size() + data_.size() > kMaxEvent) {
    fail(ErrorKind::Unavailable, "a stream held an event of over {}", format_bytes(kMaxEvent));
  }
  return events;
}

void EventParser::end_line(std::vector<std::string>& events) {
  constexpr std::string_view kField = "data:";
  if (line_.empty() && !data_.empty()) {
    data_.pop_back();
    events.push_back(std::exchange(data_, {}));
  } else if (line_.starts_with(kField)) {
    std::string_view value = std::string_view(line_).substr(kField.size());
    if (value.starts_with(' ')) value.remove_prefix(1);
    data_.append(value).push_back('\n');
  }
  line_.clear();
}

}  // namespace paddock::protocol
