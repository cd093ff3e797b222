#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <variant>

#include "access/owner_names.h"
#include "access/voting.h"
#include "api/background_call.h"
#include "api/platform.h"
#include "api/request_body.h"
#include "api/routes.h"
#include "arena/experiment_analysis.h"
#include "arena/experiment_traffic.h"
#include "arena/experiment_turn.h"
#include "base/json_values.h"
#include "gateway/scored_settings.h"
#include "protocol/errors.h"
#include "protocol/event_stream.h"
#include "protocol/openai.h"
#include "protocol/reply_json.h"
#include "store/aliases.h"
#include "store/submissions.h"

namespace paddock::api {
namespace {

using access::Action;
using access::Caller;
using protocol::ReplyRequest;
using submission::Record;

using Event = std::variant<protocol::Delta, gateway::Answer>;

// How one of the chat routes reads its request and writes its answer.
struct Dialect {
  std::function<ReplyRequest(ReplyRequest defaults)> read;
  bool streams = false;
  std::function<Json(const gateway::Answer&)> whole;
  std::function<std::string(const Event&)> events;  // those for the Answer end the stream
};

// Who is to answer a chat, and on what terms.
struct Addressee {
  Record target;
  std::string tenant;
  bool keeps_scored_settings = false;
  std::shared_ptr<arena::ExperimentTurn> turn;  // null unless the user is an experiment's
};

// A chat, whichever route it came by.
struct IncomingChat {
  std::string model;
  std::string user_id;
  std::function<void()> validate;  // throws for a request that no model would take
  std::function<http::Reply(Addressee)> answer;
};

// An app that was told a user's arm may call that submission itself.
std::optional<store::Experiment> experiment_calling(Platform& platform, const Caller& caller,
                                                    const Record& target,
                                                    const IncomingChat& chat) {
  if (caller.role == access::Role::Developer || chat.model != target.id) return std::nullopt;
  return arena::experiment_behind(*platform.database, target.id, chat.user_id);
}

// Has the model named reply or, if that is an experiment, the user's arm.
http::Reply answer_chat(Platform& platform, const http::Call& call, const Caller& caller,
                        const IncomingChat& chat) {
  store::Database& database = *platform.database;
  Addressee addressee{.tenant = caller.tenant(),
                      .keeps_scored_settings = platform.gate.threshold.has_value()};
  std::optional<store::Experiment> experiment = arena::experiment_named(database, chat.model);
  std::optional<size_t> arm;
  if (experiment) {
    access::require_may_feed(database, caller, *experiment);
    arm = arena::choose_arm(database, platform.gate, *experiment, chat.user_id);
    addressee.target = platform.clearance.for_traffic(caller, experiment->arms[*arm].submission_id);
  } else {
    addressee.target = platform.clearance.for_chat(caller, chat.model);
    experiment = experiment_calling(platform, caller, addressee.target, chat);
    if (platform.clearance.is_trial(caller, chat.model, addressee.target)) {
      addressee.keeps_scored_settings = false;
    }
  }
  if (!experiment) return chat.answer(std::move(addressee));

  chat.validate();  // the app's own mistake is no arm's failure
  const auto turn = std::make_shared<arena::ExperimentTurn>(database, platform.clock,
                                                            std::move(*experiment), chat.user_id);
  addressee.turn = turn;
  try {
    http::Reply reply = chat.answer(std::move(addressee));
    if (arm) reply.headers.emplace_back("X-Paddock-Arm", arena::arm_label(*arm));
    return reply;
  } catch (const std::exception&) {
    call.client_gone() ? turn->on_hang_up() : turn->on_error();
    throw;
  }
}

// A question to the gateway that is under way.
class Asking {
 public:
  Asking(Platform& platform, const http::Call& call, Addressee addressee, Dialect& dialect)
      : call_(call),
        addressee_(std::move(addressee)),
        read_(std::move(dialect.read)),
        background_(call, [this, &platform, streams = dialect.streams, id = call.id()](
                              const auto& emit, const auto& stop) {
          gateway::Question question{.make_request = std::bind_front(&Asking::make_request, this),
                                     .request_id = id,
                                     .stop = stop,
                                     .tenant = addressee_.tenant};
          if (streams) {
            question.on_delta = [&](const protocol::Delta& delta) {
              emit(delta);
              return true;
            };
          }
          emit(platform.gateway.ask(addressee_.target, question).value());
        }) {}

  Event next() {
    arena::ExperimentTurn* turn = addressee_.turn.get();
    Event event = background_.next([turn] {
      if (turn != nullptr) turn->on_wait();
    });
    auto* answer = std::get_if<gateway::Answer>(&event);
    if (answer != nullptr && addressee_.keeps_scored_settings) {
      gateway::drop_unscored_candidates(answer->reply, wanted_);
    }
    if (turn != nullptr) {
      answer != nullptr ? turn->on_reply(answer->reply)
                        : turn->on_delta(std::get<protocol::Delta>(event));
    }
    return event;
  }

  // For a stream that ends before its answer.
  void break_off(bool has_failed) const {
    if (!addressee_.turn) return;
    has_failed && !call_.client_gone() ? addressee_.turn->on_error()
                                       : addressee_.turn->on_hang_up();
  }

  // Once there has been an event.
  const std::vector<std::string_view>& overruled() const { return overruled_; }

 private:
  ReplyRequest make_request(const ReplyRequest& defaults) {
    ReplyRequest request = read_(defaults);
    wanted_ = request.n;
    if (addressee_.keeps_scored_settings) overruled_ = gateway::keep_as_scored(request, defaults);
    return request;
  }

  const http::Call& call_;
  const Addressee addressee_;
  const std::function<ReplyRequest(ReplyRequest)> read_;

  // The background thread writes these, and only before its first event.
  int wanted_ = 1;
  std::vector<std::string_view> overruled_;

  BackgroundCall<Event> background_;
};

void pour(Asking& asking, Event event, const Dialect& dialect, const http::Send& send) {
  try {
    while (send(dialect.events(event)) && std::holds_alternative<protocol::Delta>(event)) {
      event = asking.next();
    }
    if (std::holds_alternative<protocol::Delta>(event)) asking.break_off(false);
  } catch (const std::exception& error) {
    asking.break_off(true);
    send(protocol::encode_event(protocol::error_body(kind_of(error), error.what())));
  }
}

http::Reply converse(Platform& platform, http::Call& call, Addressee addressee, Dialect dialect) {
  dialect.read = [&call, read = std::move(dialect.read)](ReplyRequest defaults) {
    ReplyRequest request = read(std::move(defaults));
    reserve_for_logprobs(call, request);
    return request;
  };
  const auto asking = std::make_shared<Asking>(platform, call, std::move(addressee), dialect);
  Event first = asking->next();
  http::Reply reply;
  if (dialect.streams) {
    reply = http::event_stream_reply(
        [asking, first = std::move(first), dialect = std::move(dialect)](const http::Send& send) {
          pour(*asking, first, dialect, send);
        });
  } else {
    const auto& answer = std::get<gateway::Answer>(first);
    reply = http::json_reply(dialect.whole(answer));
    reply.headers.emplace_back("X-Paddock-Submission", answer.submission_id);
  }
  if (!asking->overruled().empty()) {
    reply.headers.emplace_back("X-Paddock-Overruled",
                               fmt::to_string(fmt::join(asking->overruled(), ", ")));
  }
  return reply;
}

Json chat_answer(const gateway::Answer& answer) {
  Json json = protocol::to_json(answer.reply);
  json["model_name"] = answer.display_name;
  json["submission_id"] = answer.submission_id;
  return json;
}

std::string chat_events(const Event& event) {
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
  const auto answer = [&](Addressee addressee) {
    return chat_with(platform, call, std::move(body), std::move(addressee));
  };
  return answer_chat(platform, call, caller,
                     {call.parameter("id"), std::move(user_id),
                      [&] { protocol::parse_reply_request(body, {}); }, answer});
}

template <protocol::OpenAiApi kApi>
http::Reply complete_with(Platform& platform, http::Call& call, Json body, Addressee addressee) {
  const Record& target = addressee.target;
  const protocol::OpenAiRequest parsed =
      protocol::parse_openai_request(kApi, body, gateway::defaults_of(target));
  const auto writer = std::make_shared<protocol::OpenAiWriter>(parsed, target.id);

  Dialect dialect{.streams = parsed.request.stream};
  if (target.spec.kind == submission::Kind::Blend) {
    dialect.read = [body = std::move(body)](ReplyRequest defaults) {
      return protocol::parse_openai_request(kApi, body, std::move(defaults)).request;
    };
  } else {
    dialect.read = [request = parsed.request](const ReplyRequest&) { return request; };
  }
  dialect.whole = [writer](const gateway::Answer& answer) { return writer->whole(answer.reply); };
  dialect.events = [writer](const Event& event) {
    const auto* delta = std::get_if<protocol::Delta>(&event);
    return delta ? writer->events(*delta) : writer->events(std::get<gateway::Answer>(event).reply);
  };
  return converse(platform, call, std::move(addressee), std::move(dialect));
}

template <protocol::OpenAiApi kApi>
http::Reply complete(Platform& platform, http::Call& call, const Caller& caller) {
  Json body = call.json();
  const auto answer = [&](Addressee addressee) {
    return complete_with<kApi>(platform, call, std::move(body), std::move(addressee));
  };
  return answer_chat(platform, call, caller,
                     {protocol::requested_model(body), text_member(body, "user"),
                      [&] { protocol::parse_openai_request(kApi, body, {}); }, answer});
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
  if (const auto experiment = arena::experiment_named(*platform.database, name)) {
    return http::json_reply(protocol::to_json(listed(caller, *experiment)));
  }
  return http::json_reply(
      protocol::to_json(listed(caller, name, platform.clearance.for_chat(caller, name))));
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
