#include <nlohmann/json.hpp>

#include "server/access/owner_names.h"
#include "server/pipeline/default_reward.h"
#include "server/platform/platform.h"
#include "server/platform/services/services.h"

namespace paddock::platform {

Json show_default_reward(Platform& platform, const Caller& caller) {
  require_role(caller, Action::Read);
  const std::optional<store::DefaultReward> adopted =
      store::find_default_reward(*platform.database);
  if (!adopted) {
    return {{"reward_model", to_string(platform.settings.pipeline.reward_model)},
            {"revision", nullptr},
            {"head", nullptr},
            {"set_by", nullptr},
            {"set_at", nullptr}};
  }
  return {{"reward_model", adopted->model},
          {"revision", adopted->revision},
          {"head", parse_json(adopted->head, "the stored head")},
          {"set_by", access::shown_actor(caller, adopted->set_by)},
          {"set_at", format_timestamp(adopted->set_at)}};
}

Json set_default_reward(Platform& platform, const Caller& caller, const submission::Reward& reward,
                        const std::stop_token& stop) {
  require_role(caller, Action::Administer);
  if (!reward.upload.empty()) platform.uploads.require(reward.upload, owner_of(caller));
  pipeline::adopt_reward(platform.pipeline, *platform.database, reward, caller.owner,
                         platform.clock.now(), stop);
  return show_default_reward(platform, caller);
}

Json reset_default_reward(Platform& platform, const Caller& caller) {
  require_role(caller, Action::Administer);
  pipeline::abandon_reward(*platform.database, caller.owner, platform.clock.now());
  return show_default_reward(platform, caller);
}

}  // namespace paddock::platform
