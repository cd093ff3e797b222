#include <nlohmann/json.hpp>

#include <variant>

#include "base/json/json_values.h"
#include "domain/protocol/event_stream.h"
#include "domain/protocol/openai/openai.h"
#include "domain/protocol/reply_json.h"
#include "server/access/owner_names.h"
#include "server/access/voting.h"
#include "server/api/chat_relay.h"
#include "server/api/routes.h"
#include "server/experiments/analysis.h"
#include "server/experiments/traffic.h"
#include "server/experiments/turn.h"
#include "server/gateway/scored_settings.h"
#include "server/lifecycle/submissions.h"
#include "server/platform/platform.h"
#include "server/store/models/aliases.h"
#include "server/store/models/submissions.h"

namespace paddock::api {
namespace {

using access::Action;
using access::Caller;
using protocol::ReplyRequest;
using submission::Record;

// A chat, whichever route it came by.
struct IncomingChat {
  std::string model;
  std::string user_id;
  std::function<ReplyRequest(ReplyRequest defaults)> read;
  std::function<http::Reply(Addressee)> answer;
};

// An app that was told a user's arm may call that submission itself.
std::optional<store::Experiment> experiment_calling(Platform& platform, const Caller& caller,
                                                    const Record& target,
                                                    const IncomingChat& chat) {
  if (chat.model != target.id) return std::nullopt;
  auto experiment = experiments::experiment_behind(*platform.database, target.id, chat.user_id);
  if (!experiment || !access::may_feed(*platform.database, caller, *experiment))
    return std::nullopt;
  experiments::note_pause(*platform.database, platform.gate, *experiment);
  return experiment;
}

void require_scored_settings(store::Sql& sql, const std::string& id, const IncomingChat& chat) {
  const Record record = lifecycle::get_submission(sql, id);
  for (const submission::BlendMember& member : record.spec.members) {
    require_scored_settings(sql, member.submission_id, chat);
  }
  if (record.spec.kind == submission::Kind::Blend) return;
  const ReplyRequest scored = gateway::defaults_of(record);
  ReplyRequest request = chat.read(scored);
  gateway::keep_as_scored(request, scored);
}

// They are no arm's failures. What the gate refuses for one arm is refused for all, or the arms
// would get different users.
void refuse_apps_mistakes(store::Sql& sql, const store::Experiment& experiment,
                          const Addressee& addressee, const IncomingChat& chat) {
  chat.read({});
  if (!addressee.keeps_scored_settings) return;
  for (const store::Arm& arm : experiment.arms) {
    require_scored_settings(sql, arm.submission_id, chat);
  }
}

// Has the model named reply or, if that is an experiment, the user's arm.
http::Reply answer_chat(Platform& platform, const http::Call& call, const Caller& caller,
                        const IncomingChat& chat) {
  store::Database& database = *platform.database;
  Addressee addressee;
  addressee.tenant = caller.tenant();
  addressee.keeps_scored_settings = platform.gate.threshold.has_value();
  std::optional<store::Experiment> experiment = experiments::experiment_named(database, chat.model);
  std::optional<size_t> arm;
  if (experiment) {
    access::require_may_feed(database, caller, *experiment);
    experiments::note_pause(database, platform.gate, *experiment);
    arm = experiments::choose_arm(database, platform.gate, *experiment, chat.user_id);
    addressee.target = platform.resolver.for_traffic(caller, experiment->arms[*arm].submission_id);
  } else {
    addressee.target = platform.resolver.for_chat(caller, chat.model);
    experiment = experiment_calling(platform, caller, addressee.target, chat);
    if (platform.resolver.is_trial(caller, chat.model, addressee.target)) {
      addressee.keeps_scored_settings = false;
    }
  }
  if (!experiment) return chat.answer(std::move(addressee));

  if (experiment->counts_users()) refuse_apps_mistakes(database, *experiment, addressee, chat);
  const auto turn = std::make_shared<experiments::ExperimentTurn>(
      database, platform.clock, std::move(*experiment), chat.user_id);
  addressee.turn = turn;
  try {
    http::Reply reply = chat.answer(std::move(addressee));
    if (arm) reply.headers.emplace_back("X-Paddock-Arm", experiments::arm_label(*arm));
    return reply;
  } catch (const std::exception&) {
    call.client_gone() ? turn->on_hang_up() : turn->on_error();
    throw;
  }
}

Json chat_answer(const gateway::Answer& answer) {
  Json json = protocol::to_json(answer.reply);
  json["model_name"] = answer.display_name;
  json["submission_id"] = answer.submission_id;
  return json;
}

std::string chat_events(const ChatEvent& event) {
  if (const auto* delta = std::get_if<protocol::Delta>(&event)) {
    return protocol::encode_event(protocol::to_json(*delta));
  }
  return protocol::encode_event(chat_answer(std::get<gateway::Answer>(event))) +
         std::string(protocol::kLastEvent);
}

http::Reply chat_with(Platform& platform, http::Call& call, Json body, Addressee addressee) {
  const bool streams = member(body, "stream") == Json(true);
  auto read = [body = std::move(body)](ReplyRequest defaults) {
    return protocol::parse_reply_request(body, std::move(defaults));
  };
  return converse(platform, call, std::move(addressee),
                  {std::move(read), streams, chat_answer, chat_events});
}

http::Reply chat(Platform& platform, http::Call& call, const Caller& caller) {
  Json body = call.json();
  std::string user_id = text_member(body, "user_id");
  if (body.is_object()) body.erase("user_id");
  if (body.contains("keeps_default_stops")) {  // only for Paddock to tell a worker
    fail(ErrorKind::Invalid, "the request has the unknown field keeps_default_stops; leave it out");
  }
  const auto read = [&](ReplyRequest defaults) {
    return protocol::parse_reply_request(body, std::move(defaults));
  };
  const auto answer = [&](Addressee addressee) {
    return chat_with(platform, call, std::move(body), std::move(addressee));
  };
  return answer_chat(platform, call, caller,
                     {call.parameter("id"), std::move(user_id), read, answer});
}

template <protocol::OpenAiApi kApi>
http::Reply complete_with(Platform& platform, http::Call& call, Json body, Addressee addressee) {
  const Record& target = addressee.target;
  protocol::OpenAiRequest parsed =
      protocol::parse_openai_request(kApi, body, gateway::defaults_of(target));
  const auto writer = std::make_shared<protocol::OpenAiWriter>(parsed, target.id);

  ChatDialect dialect{.streams = parsed.request.stream};
  if (target.spec.kind == submission::Kind::Blend) {
    dialect.read = [body = std::move(body)](ReplyRequest defaults) {
      return protocol::parse_openai_request(kApi, body, std::move(defaults)).request;
    };
  } else {
    dialect.read = [request = std::move(parsed.request)](const ReplyRequest&) { return request; };
  }
  body = nullptr;  // neither is needed while the model works
  parsed = {};
  dialect.whole = [writer](const gateway::Answer& answer) { return writer->whole(answer.reply); };
  dialect.events = [writer](const ChatEvent& event) {
    const auto* delta = std::get_if<protocol::Delta>(&event);
    return delta ? writer->events(*delta) : writer->events(std::get<gateway::Answer>(event).reply);
  };
  return converse(platform, call, std::move(addressee), std::move(dialect));
}

template <protocol::OpenAiApi kApi>
http::Reply complete(Platform& platform, http::Call& call, const Caller& caller) {
  Json body = call.json();
  const auto read = [&](ReplyRequest defaults) {
    return protocol::parse_openai_request(kApi, body, std::move(defaults)).request;
  };
  const auto answer = [&](Addressee addressee) {
    return complete_with<kApi>(platform, call, std::move(body), std::move(addressee));
  };
  return answer_chat(platform, call, caller,
                     {protocol::requested_model(body), text_member(body, "user"), read, answer});
}

// OpenAI's clients need some owner.
protocol::ListedModel listed(const Caller& caller, const std::string& name, Time created,
                             const std::string& owner) {
  return {name, std::chrono::floor<std::chrono::seconds>(created).time_since_epoch().count(),
          access::may_see_name(caller, owner) ? owner : "paddock"};
}

protocol::ListedModel listed(const Caller& caller, const store::Experiment& experiment) {
  return listed(caller, experiment.id, experiment.created_at, experiment.created_by);
}

protocol::ListedModel listed(const Caller& caller, const std::string& name, const Record& record) {
  return listed(caller, name, record.created, record.owner.name);
}

http::Reply list_models(Platform& platform, http::Call&, const Caller& caller) {
  std::vector<protocol::ListedModel> models;
  for (const Record& record : store::list_submissions(*platform.database)) {
    if (!platform.guard.allows(caller, Action::Chat, record)) continue;
    if (!platform.gate.admits(*platform.database, record)) continue;
    models.push_back(listed(caller, record.id, record));
    for (const std::string& alias : store::aliases_of(*platform.database, record.id)) {
      models.push_back(listed(caller, alias, record));
    }
  }
  store::Database& database = *platform.database;
  for (const auto& id : store::experiment_ids(database, store::Experiment::Status::Running)) {
    if (const auto found = store::find_experiment(database, id)) {
      models.push_back(listed(caller, *found));
    }
  }
  return http::json_reply(protocol::model_list(models));
}

http::Reply show_model(Platform& platform, http::Call& call, const Caller& caller) {
  const std::string& name = call.parameter("id");
  if (const auto experiment = experiments::experiment_named(*platform.database, name)) {
    return http::json_reply(protocol::to_json(listed(caller, *experiment)));
  }
  return http::json_reply(
      protocol::to_json(listed(caller, name, platform.resolver.for_chat(caller, name))));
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
