#include "client/worker_client.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json_values.h"
#include "protocol/errors.h"
#include "protocol/event_stream.h"
#include "protocol/reply_json.h"

namespace paddock::client {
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

}  // namespace

WorkerClient::WorkerClient(const http::Client& http, std::string url, std::string key)
    : http_(http), url_(std::move(url)), key_(std::move(key)) {}

void WorkerClient::post(std::string_view route, const Json& body, const protocol::Tenant& tenant,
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

  Stopwatch silence;
  protocol::EventParser parser;
  bool streamed = false;
  const auto on_head = [&](const http::Response& head) {
    streamed = head.ok() && head.header("Content-Type").value_or("").contains("event-stream");
    return streamed;
  };
  const auto on_data = [&](std::string_view bytes) {
    silence.restart();
    return std::ranges::all_of(parser.push(bytes), [&](const std::string& data) {
      return data == protocol::kEndOfStream || on_answer(data);
    });
  };
  http::Response response;
  try {
    response = http_.stream(request, {on_head, on_data});
  } catch (const Error&) {
    if (silence.elapsed() >= options.stall_timeout) throw Stalled(options.stall_timeout);
    throw;
  }
  require_success(response);
  if (!streamed) on_answer(response.body);
}

std::optional<protocol::Reply> WorkerClient::ask(const protocol::ReplyRequest& request,
                                                 const DeltaSink& on_delta,
                                                 const CallOptions& options) const {
  std::optional<protocol::Reply> reply;
  bool wanted = true;
  post("/reply", to_json(request), request.tenant, options, [&](std::string_view data) {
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

protocol::Reply WorkerClient::reply(protocol::ReplyRequest request,
                                    const CallOptions& options) const {
  request.stream = false;
  return ask(request, [](const protocol::Delta&) { return true; }, options).value();
}

std::optional<protocol::Reply> WorkerClient::stream(protocol::ReplyRequest request,
                                                    const DeltaSink& on_delta,
                                                    const CallOptions& options) const {
  request.stream = true;
  return ask(request, on_delta, options);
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

}  // namespace paddock::client
