#include <nlohmann/json.hpp>

#include "server/api/query.h"
#include "server/api/routes.h"
#include "server/arena/voters.h"
#include "server/store/sqlite/sqlite.h"

namespace paddock::api {
namespace {

http::Reply voters(Platform& platform, http::Call& call, const Caller& caller) {
  const int limit = query_count(call, "limit").value_or(platform::kDefaultVotersListed);
  return http::json_reply(list_voters(platform, caller, limit));
}

template <bool kIsVoided>
http::Reply void_voter(Platform& platform, http::Call& call, const Caller& caller) {
  return http::json_reply(set_voided(platform, caller, call.parameter("user_id"), kIsVoided));
}

http::Reply forget(Platform& platform, http::Call& call, const Caller&) {
  const arena::Forgotten gone =
      arena::forget_user(*platform.database, call.parameter("user_id"), platform.clock.now());
  return http::json_reply({{"was_known", gone.was_known},
                           {"conversations_deleted", gone.conversations + gone.replies},
                           {"experiments", gone.experiments},
                           {"erasure_deferred", store::is_erasure_deferred(*platform.database)}});
}

}  // namespace

std::vector<Route> voter_routes() {
  return {
      {"GET", "/voters", Action::Administer, "List the people with the most votes", "",
       "VoterListing", voters},
      {"POST", "/voters/{user_id}/void", Action::Administer, "Take a voter's votes out of the fit",
       "", "Voter", void_voter<true>},
      {"POST", "/voters/{user_id}/restore", Action::Administer, "Put them back", "", "Voter",
       void_voter<false>},
      {"DELETE", "/voters/{user_id}", Action::Administer,
       "Delete a user's conversations and user_id, and keep the outcomes", "", "Forgotten", forget},
  };
}

}  // namespace paddock::api
