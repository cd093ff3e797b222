#include <nlohmann/json.hpp>

#include "server/api/request_body.h"
#include "server/api/routes.h"

namespace paddock::api {
namespace {

http::Reply rulings_reply(const std::vector<arena::Ruling>& rulings, bool is_dry_run) {
  Json list = Json::array();
  for (const arena::Ruling& ruling : rulings) {
    list.push_back({{"submission_id", ruling.submission_id},
                    {"action", arena::kActionNames.of(ruling.action)},
                    {"reason", ruling.reason},
                    {"figures", ruling.figures}});
  }
  return http::json_reply({{"dry_run", is_dry_run}, {"rulings", list}});
}

http::Reply plan_retirement(Platform& platform, http::Call&, const Caller&) {
  return rulings_reply(platform.arena.plan_retirement(), true);
}

http::Reply retire(Platform& platform, http::Call& call, const Caller& caller) {
  if (asks_for_dry_run(call)) return plan_retirement(platform, call, caller);
  return rulings_reply(platform.arena.apply_retirement(), false);
}

http::Reply pin_champion(Platform& platform, http::Call& call, const Caller& caller) {
  const std::string id = read_submission_id(call, "champion");
  platform.arena.champion().pin(id, caller.owner);
  return http::json_reply(show_champion(platform, caller));
}

http::Reply unpin_champion(Platform& platform, http::Call&, const Caller& caller) {
  platform.arena.champion().unpin(caller.owner);
  return http::json_reply(show_champion(platform, caller));
}

}  // namespace

std::vector<Route> retirement_routes() {
  return {
      {"GET", "/retirement", Action::Read, "Who would be retired now, and why", "", "Rulings",
       plan_retirement},
      {"POST", "/retirement", Action::Administer, "Retire them", "RetirementRequest", "Rulings",
       retire},
      {"GET", "/champion", Action::Read, "Where the alias champion points, and why", "", "Champion",
       json_from(platform::show_champion)},
      {"PUT", "/champion/pin", Action::Administer, "Hold it on one submission", "AliasTarget",
       "Champion", pin_champion},
      {"DELETE", "/champion/pin", Action::Administer, "Let it follow the ratings again", "",
       "Champion", unpin_champion},
  };
}

}  // namespace paddock::api
