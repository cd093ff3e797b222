#include <nlohmann/json.hpp>

#include "base/json/json_values.h"
#include "server/api/query.h"
#include "server/api/routes.h"
#include "server/lifecycle/aliases.h"
#include "server/platform/platform.h"
#include "server/store/models/flagged_replies.h"

namespace paddock::api {
namespace {

constexpr int kUsualPage = 100;
constexpr int kMaxReplies = 5000;

http::Reply list_flagged(Platform& platform, http::Call& call, const access::Caller& caller) {
  const auto record = lifecycle::resolve_model(*platform.database, call.parameter("id"));
  platform.guard.authorize(caller, access::Action::Read, record);
  const int offset = query_count(call, "offset", kMaxReplies).value_or(0);
  const int limit = query_count(call, "limit", kMaxReplies).value_or(kUsualPage);

  Json page{{"submission_id", record.id}, {"total", nullptr}, {"replies", Json::array()}};
  if (!record.outcome.safety) return http::json_reply(page);
  page["total"] = record.outcome.safety->tally.flagged;
  for (const auto& flagged : store::list_flagged(*platform.database, record.id, offset, limit)) {
    page["replies"].push_back({{"conversation_id", flagged.conversation_id},
                               {"nudge", text_or_null(flagged.nudge)},
                               {"message", flagged.message},
                               {"reply", flagged.reply},
                               {"unsafe_probability", flagged.unsafe_probability}});
  }
  return http::json_reply(page);
}

}  // namespace

std::vector<Route> safety_routes() {
  return {{"GET", "/models/{id}/flagged", access::Action::Read,
           "List the replies that the safety judge flagged, by ?offset= and ?limit=", "",
           "FlaggedReplies", list_flagged}};
}

}  // namespace paddock::api
