// Makes and stores the reward model's artifact, which many submissions usually share.
#include <algorithm>

#include "server/pipeline/preview.h"
#include "server/pipeline/stages/builtin_ranker.h"
#include "server/pipeline/stages/stages.h"
#include "server/store/models/submissions.h"

namespace paddock::pipeline {
namespace {

using submission::Reward;

// Gives `default` its meaning for good, in the transaction that ends the stage.
StageResult settle(Run& run, Reward reward, StageResult result) {
  if (!run.spec.awaits_ranker()) return result;
  run.record.spec.reward = std::move(reward);
  result.also_write = [id = run.record.id, spec = run.spec](store::Sql& sql) {
    store::save_spec(sql, id, spec);
  };
  return result;
}

// The warnings are saved with the choice, as the next attempt would choose anew.
StageResult fall_back(Run& run, const Error& cause) {
  StageResult result =
      settle(run, {Reward::Kind::Logprob},
             skipped(fmt::format("ranked by log-probability, for want of the built-in ranker: {}",
                                 cause.what())));
  std::vector<std::string>& warnings = run.outcome.warnings;
  warnings.push_back(fallback_warning(cause));
  for (std::string& warning : standing_warnings(run.spec)) {
    if (!std::ranges::contains(warnings, warning)) warnings.push_back(std::move(warning));
  }
  return result;
}

StageResult take_builtin_ranker(Run& run) {
  const std::string name(protocol::kBuiltinRanker);
  const submission::Pin pin = find_builtin_ranker(run.pipeline, run.record, run.stop);
  const auto take = [&](std::string summary) {
    run.outcome.reward = pin;
    return settle(run, submission::parse_reward(name), done(std::move(summary)));
  };
  if (run.spec.awaits_ranker()) run.outcome.reward = {};
  if (run.find_artifact(pin)) return take(name + ", reused");

  Conversion::Listener listener = run.listener();
  listener.on_note = [](const auto&) {};  // they are not about anything that was submitted
  std::optional<Conversion> conversion;
  try {
    conversion.emplace(run.pipeline, run.record, Conversion::Subject::RewardModel,
                       run.drafts.path() / "reward", std::move(listener), run.stop);
    conversion->follow(protocol::JobStage::Fetch);
  } catch (const Error& error) {
    if (!run.spec.awaits_ranker() || run.stop.stop_requested()) throw;
    return fall_back(run, error);
  }
  // Such as when another release's artifact has just been removed.
  if (conversion->plan().key != pin.artifact) {
    conversion->cancel();
    fail(ErrorKind::Unavailable, "the job would make another built-in ranker than was wanted");
  }
  conversion->store();
  return take(name);
}

}  // namespace

StageResult reward_stage(Run& run) {
  const Reward& reward = run.spec.reward;
  if (run.spec.awaits_ranker()) return take_builtin_ranker(run);
  if (reward.kind == Reward::Kind::Default) return skipped("best_of is 1, so nothing is ranked");
  if (reward.kind == Reward::Kind::Logprob) return skipped("ranked by log-probability");

  if (run.find_artifact(run.outcome.reward)) return done(reward.model.repo + ", reused");
  if (reward.is_builtin()) return take_builtin_ranker(run);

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
