#include <nlohmann/json.hpp>

#include <variant>

#include "base/crypto/hash.h"
#include "base/json/field_reader.h"
#include "base/json/json_values.h"
#include "base/strings.h"
#include "domain/protocol/event_stream.h"
#include "domain/protocol/openai/openai.h"
#include "domain/protocol/reply_json.h"
#include "server/api/chat_relay.h"
#include "server/api/routes.h"
#include "server/platform/services/chats.h"

namespace paddock::api {
namespace {

using platform::RoutedChat;
using protocol::ReplyRequest;
using submission::Record;

std::optional<bool> wish_to_store(const Json& body) {
  if (member(body, "store").is_null()) return std::nullopt;
  Problems problems;
  std::optional<bool> store;
  FieldReader(body, problems).read("store", store);
  problems.raise("request");
  return store;
}

// OpenAI's libraries number their automatic tries in this header.
bool is_resend(const http::Call& call) {
  return parse_integer(call.header("X-Stainless-Retry-Count").value_or("")).value_or(0) > 0;
}

// A battle takes a number as a user's id too.
std::string user_id_in(const Json& body) {
  const Json& user = member(body, "user_id");
  return user.is_number() ? dump_json(user) : text_member(body, "user_id");
}

// OpenAI is replacing `user` with this.
std::string user_in(const Json& body) {
  return text_member(body, member(body, "user").is_null() ? "safety_identifier" : "user");
}

Json chat_answer(std::string_view completion_id, const gateway::Answer& answer) {
  Json json = protocol::to_json(answer.reply);
  json["model_name"] = answer.display_name;
  json["submission_id"] = answer.submission_id;
  json["completion_id"] = text_or_null(completion_id);
  return json;
}

std::string chat_events(std::string_view completion_id, const ChatEvent& event) {
  if (const auto* delta = std::get_if<protocol::Delta>(&event)) {
    return protocol::encode_event(protocol::to_json(*delta));
  }
  return protocol::encode_event(chat_answer(completion_id, std::get<gateway::Answer>(event))) +
         std::string(protocol::kLastEvent);
}

ChatDialect own_dialect(Json body, bool is_stored) {
  const bool streams = member(body, "stream") == Json(true);
  auto read = [body = std::move(body)](ReplyRequest defaults) {
    return protocol::parse_reply_request(body, std::move(defaults));
  };
  const std::string id = is_stored ? "chat-" + random_hex(12) : "";
  return {.read = std::move(read),
          .streams = streams,
          .whole = std::bind_front(chat_answer, id),
          .events = std::bind_front(chat_events, id),
          .completion_id = id,
          .shows_all_candidates = true};
}

http::Reply chat(Platform& platform, http::Call& call, const Caller& caller) {
  Json body = call.json();
  const auto read = [&](ReplyRequest defaults) {
    return protocol::parse_reply_request(body, std::move(defaults));
  };
  const platform::IncomingChat incoming{call.parameter("id"), user_id_in(body), read,
                                        wish_to_store(body), is_resend(call)};
  if (body.is_object()) {
    body.erase("user_id");
    body.erase("store");
  }
  if (body.contains("keeps_default_stops")) {  // only for Paddock to tell a worker
    fail(ErrorKind::Invalid, "the request has the unknown field keeps_default_stops; leave it out");
  }
  return converse(platform, call, caller, incoming, [&](RoutedChat& routed) {
    return own_dialect(std::move(body), routed.storage() != nullptr);
  });
}

template <protocol::OpenAiApi kApi>
ChatDialect openai_dialect(Json body, const Record& target) {
  protocol::OpenAiRequest parsed =
      protocol::parse_openai_request(kApi, body, gateway::defaults_of(target));
  const auto writer = std::make_shared<protocol::OpenAiWriter>(parsed, target.id);

  ChatDialect dialect{.streams = parsed.request.stream, .completion_id = writer->id()};
  if (target.spec.kind == submission::Kind::Blend) {
    dialect.read = [body = std::move(body)](ReplyRequest defaults) {
      return protocol::parse_openai_request(kApi, body, std::move(defaults)).request;
    };
  } else {
    dialect.read = [request = std::move(parsed.request)](const ReplyRequest&) { return request; };
  }
  dialect.whole = [writer](const gateway::Answer& answer) { return writer->whole(answer.reply); };
  dialect.events = [writer](const ChatEvent& event) {
    const auto* delta = std::get_if<protocol::Delta>(&event);
    return delta ? writer->events(*delta) : writer->events(std::get<gateway::Answer>(event).reply);
  };
  return dialect;
}

template <protocol::OpenAiApi kApi>
http::Reply complete(Platform& platform, http::Call& call, const Caller& caller) {
  Json body = call.json();
  const auto read = [&](ReplyRequest defaults) {
    return protocol::parse_openai_request(kApi, body, std::move(defaults)).request;
  };
  const platform::IncomingChat incoming{protocol::requested_model(body), user_in(body), read,
                                        wish_to_store(body), is_resend(call)};
  return converse(platform, call, caller, incoming, [&](const RoutedChat& routed) {
    return openai_dialect<kApi>(std::move(body), routed.target());
  });
}

http::Reply list_models(Platform& platform, http::Call&, const Caller& caller) {
  return http::json_reply(protocol::model_list(list_chat_models(platform, caller)));
}

http::Reply show_model(Platform& platform, http::Call& call, const Caller& caller) {
  return http::json_reply(to_json(find_chat_model(platform, caller, call.parameter("id"))));
}

}  // namespace

std::vector<Route> chat_routes() {
  using enum protocol::OpenAiApi;
  return {
      {"POST", "/models/{id}/chat", Action::Chat, "Get a reply, with all its candidates", "Chat",
       "ChatReply", chat},
      {"POST", "/v1/chat/completions", Action::Chat, "OpenAI's chat completions",
       "ChatCompletionRequest", "Completion", complete<Chat>},
      {"POST", "/v1/completions", Action::Chat, "OpenAI's completions", "CompletionRequest",
       "Completion", complete<Completions>},
      {"GET", "/v1/models", Action::Chat,
       "List the submissions, aliases and experiments that serve", "", "ModelList", list_models},
      {"GET", "/v1/models/{id}", Action::Chat, "Show one of them", "", "Model", show_model},
  };
}

}  // namespace paddock::api
