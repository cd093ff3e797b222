#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>

#include "base/net/http_routes.h"
#include "server/experiments/turn.h"
#include "server/platform/platform.h"

// Takes a chat to the gateway, and its answer back to the client.
namespace paddock::api {

using ChatEvent = std::variant<protocol::Delta, gateway::Answer>;

// How one of the chat routes reads its request and writes its answer.
struct ChatDialect {
  std::function<protocol::ReplyRequest(protocol::ReplyRequest defaults)> read;
  bool streams = false;
  std::function<Json(const gateway::Answer&)> whole;
  std::function<std::string(const ChatEvent&)> events;  // those for the Answer end the stream
};

// Who is to answer a chat, and on what terms.
struct Addressee {
  submission::Record target;
  std::string tenant;
  bool keeps_scored_settings = false;
  std::shared_ptr<experiments::ExperimentTurn> turn;  // null unless the user is an experiment's
};

// Throws what goes wrong before the first event. A stream reports later errors itself.
http::Reply converse(platform::Platform& platform, http::Call& call, Addressee addressee,
                     ChatDialect dialect);

}  // namespace paddock::api
