// Makes and stores the reward model's artifact, which many submissions usually share.
#include "server/pipeline/stages/stages.h"

namespace paddock::pipeline {

StageResult reward_stage(Run& run) {
  const submission::Reward& reward = run.spec.reward;
  if (reward.kind != submission::Reward::Kind::Model) return skipped("ranked by log-probability");

  if (run.find_artifact(run.outcome.reward)) return done(reward.model.repo + ", reused");

  Conversion conversion(run.pipeline, run.record, Conversion::Subject::RewardModel,
                        run.drafts.path() / "reward", run.listener(), run.stop);
  conversion.pin(run.record);
  run.outcome.reward.artifact = conversion.plan().key;
  run.save();
  if (conversion.find_stored()) {
    conversion.cancel();
    return done(reward.model.repo + ", reused");
  }
  conversion.store();
  return done(reward.model.repo);
}

}  // namespace paddock::pipeline
