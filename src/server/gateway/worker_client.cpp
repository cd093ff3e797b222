#include "server/gateway/worker_client.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json/json_values.h"
#include "base/strings.h"
#include "domain/protocol/errors.h"
#include "domain/protocol/event_stream.h"
#include "domain/protocol/reply_json.h"

namespace paddock::gateway {
namespace {

void require_success(const http::Response& response) {
  if (response.ok()) return;
  const Error error = protocol::parse_error(response.status, response.body);
  // Passed on as it is, this would blame the key of our own caller.
  if (error.kind() == ErrorKind::Unauthenticated) {
    fail(ErrorKind::Unavailable, "its worker refused the call: {}", error.what());
  }
  throw Error(error);
}

protocol::Judgement read_judgement(std::string_view data) {
  const Json json = parse_if_json(data);
  if (json.contains("error")) {
    throw protocol::parse_error(http_status(ErrorKind::Unavailable), data);
  }
  try {
    return protocol::parse_judgement(json);
  } catch (const Error& error) {
    throw Error(ErrorKind::Unavailable, error.what());
  }
}

[[noreturn]] void fail_cut_short() {
  fail(ErrorKind::Unavailable, "the worker's stream ended before its reply");
}

bool keep(std::string& answer, std::string_view bytes, uint64_t max_bytes) {
  if (answer.size() + bytes.size() > max_bytes) {
    fail(ErrorKind::Invalid, "its reply is longer than {}; ask for less", format_bytes(max_bytes));
  }
  answer += bytes;
  return true;
}

// Reserves memory for an answer, or for each of its events, as it arrives.
class ReplyMeter {
 public:
  explicit ReplyMeter(const ReserveReply& reserve) : reserve_(reserve) { reserve_now(0); }

  void before_keeping(std::string_view bytes) {
    constexpr uint64_t kBufferCopies = 2;
    reserve_now(kBufferCopies * (received_ += bytes.size()));
  }

  // Nearly all objects are log-probabilities. The figures cover the reply that is made of it too.
  void before_parsing(std::string_view json) {
    constexpr uint64_t kTextCopies = 6;
    constexpr uint64_t kBytesPerObject = 600;
    uint64_t objects = 0;
    for (size_t at = 0; (at = json.find("{\"", at)) != std::string_view::npos; ++at) ++objects;
    received_ = 0;
    reserve_now(kTextCopies * json.size() + kBytesPerObject * objects);
  }

  // Whether a reservation made the worker wait. It may then have hung up, and is not to blame.
  bool has_held_up() const { return has_held_up_; }

 private:
  void reserve_now(uint64_t bytes) {
    constexpr Seconds kLongWait{5};
    if (!reserve_) return;
    const Stopwatch waited;
    try {
      reserve_(bytes);
    } catch (const Error&) {
      has_held_up_ = true;
      throw;
    }
    if (waited.elapsed() > kLongWait) has_held_up_ = true;
  }

  const ReserveReply& reserve_;
  uint64_t received_ = 0;
  bool has_held_up_ = false;
};

}  // namespace

WorkerClient::WorkerClient(const http::Client& http, std::string url, std::string key)
    : http_(http), url_(std::move(url)), key_(std::move(key)) {}

void WorkerClient::post(std::string_view route, Json body, const protocol::Tenant& tenant,
                        const CallOptions& options, const OnAnswer& on_answer) const {
  http::Request request{
      .method = "POST",
      .url = url_ + std::string(route),
      .headers = {{"Content-Type", "application/json"},
                  {"Authorization", "Bearer " + key_},
                  {"X-Request-Id", options.request_id},
                  {std::string(protocol::kHeartbeatHeader), "1"}},
      .body = dump_json(body),
      .silence_timeout = std::chrono::ceil<std::chrono::milliseconds>(options.stall_timeout),
      .stop = options.stop,
  };
  if (!tenant.member.empty()) {
    request.headers.emplace_back(protocol::kTenantHeader, protocol::to_header(tenant, key_));
  }

  body = nullptr;
  ReplyMeter meter(options.reserve_reply);
  const auto take = [&](std::string_view json) {
    meter.before_parsing(json);
    return on_answer(json);
  };
  std::string whole;
  Stopwatch silence;
  protocol::EventParser parser;
  bool streamed = false;
  const auto on_head = [&](const http::Response& head) {
    streamed = head.ok() && head.header("Content-Type").value_or("").contains("event-stream");
    return head.ok();
  };
  const auto on_data = [&](std::string_view bytes) {
    silence.restart();
    meter.before_keeping(bytes);
    if (!streamed) return keep(whole, bytes, request.max_body_size);
    return std::ranges::all_of(parser.push(bytes), [&](const std::string& data) {
      return data == protocol::kEndOfStream || take(data);
    });
  };
  http::Response response;
  try {
    response = http_.stream(request, {on_head, on_data});
  } catch (const Error& error) {
    if (meter.has_held_up()) {
      if (error.kind() != ErrorKind::Unavailable) throw;
      fail(ErrorKind::Busy, "its reply waited too long for memory; send fewer requests at once");
    }
    if (silence.elapsed() >= options.stall_timeout) throw Stalled(options.stall_timeout);
    throw;
  }
  require_success(response);
  if (!streamed) take(whole);
}

std::optional<protocol::Reply> WorkerClient::ask(const protocol::ReplyRequest& request,
                                                 bool streams, const DeltaSink& on_delta,
                                                 const CallOptions& options) const {
  std::optional<protocol::Reply> reply;
  bool wanted = true;
  Json body = to_json(request);
  body["stream"] = streams;
  post("/reply", std::move(body), request.tenant, options, [&](std::string_view data) {
    protocol::ReplyEvent event = protocol::parse_reply_event(data);
    if (const auto* delta = std::get_if<protocol::Delta>(&event)) {
      wanted = on_delta(*delta);
    } else {
      reply = std::get<protocol::Reply>(std::move(event));
    }
    return wanted;
  });
  if (wanted && !reply) fail_cut_short();
  return reply;
}

protocol::Reply WorkerClient::reply(const protocol::ReplyRequest& request,
                                    const CallOptions& options) const {
  return ask(request, false, [](const protocol::Delta&) { return true; }, options).value();
}

std::optional<protocol::Reply> WorkerClient::stream(const protocol::ReplyRequest& request,
                                                    const DeltaSink& on_delta,
                                                    const CallOptions& options) const {
  return ask(request, true, on_delta, options);
}

protocol::Judgement WorkerClient::judge(const protocol::JudgeRequest& request,
                                        const CallOptions& options) const {
  std::optional<protocol::Judgement> judgement;
  post("/judge", to_json(request), {}, options, [&](std::string_view data) {
    judgement = read_judgement(data);
    return true;
  });
  if (!judgement) fail_cut_short();
  return *std::move(judgement);
}

}  // namespace paddock::gateway
