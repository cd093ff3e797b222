#include <nlohmann/json.hpp>

#include "domain/submission/fields.h"
#include "server/api/background_call.h"
#include "server/api/request_body.h"
#include "server/api/routes.h"

namespace paddock::api {
namespace {

http::Reply set_default(Platform& platform, http::Call& call, const Caller& caller) {
  submission::Reward reward;
  read_body(call, "default reward model",
            [&](FieldReader& fields) { reward = submission::read_reward(fields); });
  return http::json_reply(until_hang_up(call, [&](const std::stop_token& stop) {
    return set_default_reward(platform, caller, reward, stop);
  }));
}

}  // namespace

std::vector<Route> reward_routes() {
  return {
      {"GET", "/reward_model", Action::Read, "Show what `reward_model: default` means", "",
       "DefaultReward", json_from(platform::show_default_reward)},
      {"PUT", "/reward_model", Action::Administer,
       "Make a trained head the default, if it beats chance and every trivial rule", "RewardChoice",
       "DefaultReward", set_default},
      {"DELETE", "/reward_model", Action::Administer, "Go back to the server's setting", "",
       "DefaultReward", json_from(platform::reset_default_reward)},
  };
}

}  // namespace paddock::api
