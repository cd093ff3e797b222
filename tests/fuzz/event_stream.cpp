#include "domain/protocol/event_stream.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "base/strings.h"
#include "domain/protocol/errors.h"
#include "domain/protocol/job_event.h"
#include "domain/protocol/openai/openai_remote.h"
#include "domain/protocol/reply_json.h"
#include "fuzz/checks.h"
#include "fuzz/targets.h"

namespace paddock::fuzz {
namespace {

std::vector<std::string> events_in(std::string_view bytes, size_t piece) {
  protocol::EventParser parser;
  std::vector<std::string> events;
  for (size_t at = 0; at < bytes.size(); at += piece) {
    events.append_range(parser.push(bytes.substr(at, piece)));
  }
  return events;
}

// Counts are added up, and feed counters that must never fall.
void expect_countable(const protocol::Usage& usage) {
  for (const int64_t count : {usage.prompt_tokens, usage.cached_tokens, usage.completion_tokens}) {
    expect(count >= 0 && count < int64_t{1} << 40U);
  }
}

void expect_to_survive_the_wire(const protocol::ReplyEvent& event) {
  const Json json = std::visit([](const auto& held) { return protocol::to_json(held); }, event);
  const std::vector<std::string> sent = events_in(protocol::encode_event(json), 1000);
  expect(sent.size() == 1 && protocol::parse_reply_event(sent.front()) == event);
}

void read_from_worker(const std::string& data) {
  // An error event is thrown with the kind that it names.
  protocol::ReplyEvent event;
  try {
    event = protocol::parse_reply_event(data);
  } catch (const Error& error) {
    expect(error.kind() == ErrorKind::Unavailable ||
           error.kind() == protocol::parse_error(503, data).kind());
    return;
  }
  if (const auto* reply = std::get_if<protocol::Reply>(&event)) {
    expect(!reply->candidates.empty());
    expect_countable(reply->usage);
  } else {
    expect(std::get<protocol::Delta>(event).index >= 0);
  }
  expect_to_survive_the_wire(event);
}

void read_from_endpoint(const std::string& data) {
  protocol::RemotePiece piece;
  if (!passes([&] { piece = protocol::parse_remote_piece(data); },
              {ErrorKind::Invalid, ErrorKind::Unavailable})) {
    return;
  }
  expect_countable(piece.usage.value_or({}));
  double sum = 0;  // its mean ranks the candidates
  for (const protocol::Prediction& each : piece.logprobs) sum += each.chosen.logprob;
  expect(std::isfinite(sum));
  expect_to_survive_the_wire(protocol::Delta{0, piece.text, piece.logprobs});
}

void read_from_job(std::string_view line) {
  const std::optional<protocol::JobEvent> event = protocol::decode_job_event(line);
  if (event) expect(protocol::decode_job_event(protocol::encode_job_event(*event)) == event);
}

}  // namespace

void event_stream(std::string_view bytes) {
  const std::vector<std::string> events = events_in(bytes, bytes.size());
  expect(events_in(bytes, 1 + bytes.size() % 7) == events);
  for (const std::string& data : events) {
    read_from_worker(data);
    read_from_endpoint(data);
  }
  for (const std::string_view line : split(bytes, '\n')) {
    if (line.starts_with('{')) read_from_job(line);
  }
}

}  // namespace paddock::fuzz
