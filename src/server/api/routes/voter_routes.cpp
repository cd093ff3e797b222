#include <nlohmann/json.hpp>

#include "base/json/json_values.h"
#include "server/api/query.h"
#include "server/api/routes.h"
#include "server/arena/voters.h"
#include "server/platform/platform.h"
#include "server/store/sqlite/sqlite.h"

namespace paddock::api {
namespace {

using access::Action;
using access::Caller;

constexpr int kUsualVoters = 100;

Json describe(const store::Voter& voter) {
  return {{"voter_id", voter.id},
          {"user_id", or_null(voter.user_id)},
          {"developer", voter.kind == store::VoterKind::Developer},
          {"voided", voter.is_voided}};
}

http::Reply list_voters(Platform& platform, http::Call& call, const Caller&) {
  Json voters = Json::array();
  const int max = query_count(call, "limit").value_or(kUsualVoters);
  for (const auto& [voter, votes] : store::busiest_voters(*platform.database, max)) {
    voters.push_back(describe(voter));
    voters.back()["votes"] = votes;
  }
  return http::json_reply({{"voters", voters}});
}

template <bool kIsVoided>
http::Reply set_voided(Platform& platform, http::Call& call, const Caller&) {
  return http::json_reply(
      describe(arena::void_voter(*platform.database, call.parameter("user_id"), kIsVoided)));
}

http::Reply forget(Platform& platform, http::Call& call, const Caller&) {
  const arena::Forgotten gone = arena::forget_user(*platform.database, call.parameter("user_id"));
  return http::json_reply({{"was_known", gone.had_battles || gone.experiments > 0},
                           {"conversations_deleted", gone.conversations},
                           {"experiments", gone.experiments},
                           {"erasure_deferred", store::is_erasure_deferred(*platform.database)}});
}

}  // namespace

std::vector<Route> voter_routes() {
  return {
      {"GET", "/voters", Action::Administer, "List the people with the most votes", "",
       "VoterListing", list_voters},
      {"POST", "/voters/{user_id}/void", Action::Administer, "Take a voter's votes out of the fit",
       "", "Voter", set_voided<true>},
      {"POST", "/voters/{user_id}/restore", Action::Administer, "Put them back", "", "Voter",
       set_voided<false>},
      {"DELETE", "/voters/{user_id}", Action::Administer,
       "Delete a user's conversations and user_id, and keep the outcomes", "", "Forgotten", forget},
  };
}

}  // namespace paddock::api
