#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "domain/protocol/openai/chat_fields.h"
#include "server/access/voting.h"
#include "server/api/background_call.h"
#include "server/api/request_body.h"
#include "server/api/routes.h"
#include "server/platform/platform.h"

namespace paddock::api {
namespace {

using access::Action;
using access::Caller;

constexpr size_t kMaxName = 256;

// Either goes into a column and, for an admin, onto a terminal.
std::optional<std::string> read_name(FieldReader& fields, std::string_view field) {
  std::string name;
  if (!fields.read(field, name)) return std::nullopt;
  const auto is_control = [](unsigned char byte) { return byte < ' '; };
  if (name.empty() || name.size() > kMaxName || std::ranges::any_of(name, is_control)) {
    fields.complain(field, fmt::format("must be 1 to {} bytes on one line", kMaxName));
  }
  return name;
}

arena::BattleRequest read_battle(const Json& body, const Caller& caller) {
  Problems problems;
  FieldReader fields(body, problems);
  arena::BattleRequest request{.conversation = protocol::read_conversation(fields),
                               .caller = caller};
  if (request.conversation == chat::Conversation()) {
    problems.add("", "there is nothing to reply to; give chat_history or messages");
  }
  const Json* user = fields.find("user_id");
  const std::optional<std::string> user_id = user != nullptr && user->is_number_integer()
                                                 ? dump_json(*user)
                                                 : read_name(fields, "user_id");
  request.judge = read_name(fields, "judge").value_or("");
  if (fields.read("models", request.models) && request.models.size() != 2) {
    fields.complain("models", fmt::format("must name two, not {}", request.models.size()));
  }
  fields.refuse_unknown();
  problems.raise("battle");
  if (!request.judge.empty()) access::require_may_name_judge(caller);
  request.user_id = access::voter_for(caller, user_id);
  return request;
}

// Turns aliases into ids.
void admit_models(Platform& platform, std::vector<std::string>& models, const Caller& caller) {
  if (models.empty()) return;
  access::require_may_choose_models(caller);
  for (std::string& name : models) name = platform.resolver.for_traffic(caller, name).id;
  if (models[0] == models[1]) {
    fail(ErrorKind::Invalid, "invalid battle: models: both are {}; name two", models[0]);
  }
}

http::Reply open(Platform& platform, http::Call& call, const Caller& caller) {
  arena::BattleRequest request = read_battle(call.json(), caller);
  admit_models(platform, request.models, caller);
  request.request_id = call.id();
  const auto battle =
      BackgroundCall<arena::BlindBattle>(call, [&](const auto& emit, const std::stop_token& stop) {
        request.stop = stop;
        emit(platform.arena.open_battle(request));
      }).next();
  return http::json_reply({{"battle_id", battle.id}, {"a", battle.reply_a}, {"b", battle.reply_b}});
}

Json why_unranked(Platform& platform, const store::BattleRow& battle) {
  if (!battle.winner) return "it was skipped";
  switch (battle.ranking) {
    case store::Ranking::ModelsChosen:
      return "its models were chosen by the caller";
    case store::Ranking::OwnModel:
      return "it set a model of yours against another owner's";
    case store::Ranking::Forfeited:
      return "a blank reply has lost it already";
    case store::Ranking::AfterOutage:
      return "it is the first reply of one of these models after an outage";
    case store::Ranking::BySubmitter:
      if (platform.arena.snapshot(arena::Board::People)->counts(battle)) break;
      return "you have models of your own, and another voter has rated one of these";
    case store::Ranking::Ranked:
      break;
  }
  return nullptr;
}

http::Reply close(Platform& platform, const http::Call& call, const Caller& caller,
                  std::optional<store::Winner> winner) {
  const store::BattleRow battle =
      platform.arena.battles().close(call.parameter("id"), winner, caller);
  const Json unranked = why_unranked(platform, battle);
  return http::json_reply({{"battle_id", battle.id},
                           {"winner", winner ? Json(store::kWinnerNames.of(*winner)) : Json()},
                           {"a", platform.arena.display_name(battle.model_a)},
                           {"b", platform.arena.display_name(battle.model_b)},
                           {"submission_a", battle.model_a},
                           {"submission_b", battle.model_b},
                           {"ranked", unranked.is_null()},
                           {"unranked_reason", unranked}});
}

http::Reply vote(Platform& platform, http::Call& call, const Caller& caller) {
  std::optional<store::Winner> winner;
  read_body(call, "vote", [&](FieldReader& fields) {
    std::string name;
    if (!fields.require("winner", name)) return;
    winner = store::kWinnerNames.parse(to_lower(name));
    if (winner) return;
    fields.complain("winner",
                    fmt::format("must be a, b, tie or both_bad, not '{}'", excerpt(name)));
  });
  return close(platform, call, caller, winner);
}

http::Reply skip(Platform& platform, http::Call& call, const Caller& caller) {
  return close(platform, call, caller, std::nullopt);
}

}  // namespace

std::vector<Route> battle_routes() {
  return {
      {"POST", "/battles", Action::Vote, "Get two models' replies, without their names",
       "BattleRequest", "Battle", open},
      {"POST", "/battles/{id}/vote", Action::Vote, "Vote, and learn the names", "Vote",
       "ClosedBattle", vote},
      {"POST", "/battles/{id}/skip", Action::Vote, "Learn the names, and give up the vote", "",
       "ClosedBattle", skip},
  };
}

}  // namespace paddock::api
