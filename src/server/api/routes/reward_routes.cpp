#include <nlohmann/json.hpp>

#include "domain/submission/fields.h"
#include "server/access/owner_names.h"
#include "server/api/background_call.h"
#include "server/api/request_body.h"
#include "server/api/routes.h"
#include "server/pipeline/default_reward.h"
#include "server/platform/platform.h"

namespace paddock::api {
namespace {

using access::Action;
using access::Caller;

http::Reply show_default(Platform& platform, http::Call&, const Caller& caller) {
  const std::optional<store::DefaultReward> adopted =
      store::find_default_reward(*platform.database);
  if (!adopted) {
    return http::json_reply({{"reward_model", to_string(platform.settings.pipeline.reward_model)},
                             {"revision", nullptr},
                             {"head", nullptr},
                             {"set_by", nullptr},
                             {"set_at", nullptr}});
  }
  return http::json_reply({{"reward_model", adopted->model},
                           {"revision", adopted->revision},
                           {"head", parse_json(adopted->head, "the stored head")},
                           {"set_by", access::shown_actor(caller, adopted->set_by)},
                           {"set_at", format_timestamp(adopted->set_at)}});
}

http::Reply set_default(Platform& platform, http::Call& call, const Caller& caller) {
  submission::Reward reward;
  read_body(call, "default reward model",
            [&](FieldReader& fields) { reward = submission::read_reward(fields); });
  if (!reward.upload.empty()) platform.uploads.require(reward.upload, owner_of(caller));

  BackgroundCall<bool>(call, [&](const auto& emit, const std::stop_token& stop) {
    pipeline::adopt_reward(platform.pipeline, *platform.database, reward, caller.owner,
                           platform.clock.now(), stop);
    emit(true);
  }).next();
  return show_default(platform, call, caller);
}

http::Reply reset_default(Platform& platform, http::Call& call, const Caller& caller) {
  pipeline::abandon_reward(*platform.database, caller.owner, platform.clock.now());
  return show_default(platform, call, caller);
}

}  // namespace

std::vector<Route> reward_routes() {
  return {
      {"GET", "/reward_model", Action::Read, "Show what `reward_model: default` means", "",
       "DefaultReward", show_default},
      {"PUT", "/reward_model", Action::Administer,
       "Make a trained head the default, if it beats chance and every trivial rule", "RewardChoice",
       "DefaultReward", set_default},
      {"DELETE", "/reward_model", Action::Administer, "Go back to the server's setting", "",
       "DefaultReward", reset_default},
  };
}

}  // namespace paddock::api
