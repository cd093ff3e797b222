#include "server/pipeline/default_reward.h"

#include <nlohmann/json.hpp>

#include "server/pipeline/stages/conversion.h"

namespace paddock::pipeline {

using submission::Reward;

std::optional<Reward> adopted_reward(store::Sql& sql) {
  return store::find_default_reward(sql).transform([](const store::DefaultReward& stored) {
    if (stored.upload.empty()) return submission::parse_reward(stored.model);
    return Reward{Reward::Kind::Model, {.repo = stored.model}, stored.upload};
  });
}

void adopt_reward(const Pipeline& pipeline, store::Database& database, Reward reward,
                  const std::string& actor, Time now, const std::stop_token& stop) {
  if (reward.is_builtin()) {
    fail(ErrorKind::Invalid,
         "the built-in ranker is the default unless the server's reward_model setting names "
         "another; `paddock reward reset` goes back to that setting");
  }
  if (reward.kind != Reward::Kind::Model || reward.model.is_folder()) {
    fail(ErrorKind::Invalid,
         "the default must be a head that is uploaded or on the hub; `paddock reward set DIR` "
         "uploads one");
  }
  if (!reward.upload.empty()) {
    database.transact([&](store::Sql& sql) { lifecycle::seal_upload(sql, reward.upload, now); });
  }
  const Conversion dry_run(pipeline, {.owner = {actor, true}, .spec = {.reward = reward}},
                           Conversion::Subject::RewardModel, {}, {}, stop);
  const protocol::JobPlan& plan = dry_run.plan();
  if (!plan.head) {
    fail(ErrorKind::Invalid,
         "{} is not a trained head, so nothing shows that it beats the baselines; name it in the "
         "server's reward_model setting instead",
         reward.model.repo);
  }
  protocol::require_beats_baselines(plan.head->reward, reward.model.repo);

  if (reward.upload.empty()) reward.model.revision = plan.revision;
  const store::DefaultReward adopted{.model = to_string(reward),
                                     .upload = reward.upload,
                                     .revision = plan.revision,
                                     .head = dump_json(to_json(*plan.head)),
                                     .set_by = actor,
                                     .set_at = now};
  database.transact([&](store::Sql& sql) { store::push_default_reward(sql, adopted); });
}

void abandon_reward(store::Database& database, const std::string& actor, Time now) {
  database.transact([&](store::Sql& sql) {
    if (!store::find_default_reward(sql)) return;
    store::push_default_reward(sql, {.set_by = actor, .set_at = now});
  });
}

}  // namespace paddock::pipeline
