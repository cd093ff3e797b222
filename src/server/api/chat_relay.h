#pragma once

#include <functional>
#include <string>
#include <variant>

#include "base/net/http_routes.h"
#include "server/platform/services/chats.h"

// Takes a chat to the gateway, and its answer back to the client.
namespace paddock::api {

using ChatEvent = std::variant<protocol::Delta, gateway::Answer>;

// How one of the chat routes reads its request and writes its answer.
struct ChatDialect {
  std::function<protocol::ReplyRequest(protocol::ReplyRequest defaults)> read;
  bool streams = false;
  std::function<Json(const gateway::Answer&)> whole;
  std::function<std::string(const ChatEvent&)> events;  // those for the Answer end the stream

  std::string completion_id;  // as the client is told it
  bool shows_all_candidates = false;
};

// `dialect_for` is given the chat once it is routed. Throws what goes wrong before the first
// event. A stream reports later errors itself.
http::Reply converse(platform::Platform& platform, http::Call& call, const access::Caller& caller,
                     const platform::IncomingChat& incoming,
                     const std::function<ChatDialect(platform::RoutedChat&)>& dialect_for);

}  // namespace paddock::api
