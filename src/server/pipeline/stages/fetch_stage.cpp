// Pins the model to a commit and downloads it, unless the store has what it would be made into.
#include "server/pipeline/preview.h"
#include "server/pipeline/stages/builtin_ranker.h"
#include "server/pipeline/stages/stages.h"
#include "storage/artifacts/shared_tokenizers.h"
#include "storage/artifacts/source_copies.h"

namespace paddock::pipeline {
namespace {

std::string describe_source(std::string_view architecture, std::string_view revision) {
  constexpr size_t kShortRevision = 12;
  return fmt::format("{} at {}", architecture, revision.substr(0, kShortRevision));
}

StageResult fetch_tokenizer(Run& run) {
  if (!run.spec.endpoint.tokenizer) return skipped("the endpoint has no tokenizer");
  const hub::ModelSource& source = *run.spec.endpoint.tokenizer;
  const PromptCheck check = check_prompt(run.pipeline, run.record, source, "", run.stop);
  run.record.note_read(check.pins);
  for (const std::string& warning : check.warnings) run.warn(warning);
  run.outcome.endpoint_tokenizer =
      check.tokenizer_folder.empty()
          ? ""
          : artifacts::share_tokenizer(run.pipeline.files, check.tokenizer_folder);
  return done("the tokenizer of " + source.repo);
}

// A misspelt reward model should not come to light only after a long quantization.
void check_reward_model(Run& run) {
  if (run.spec.reward.kind != submission::Reward::Kind::Model) return;
  if (run.find_artifact(run.outcome.reward)) return;
  try {
    if (run.spec.reward.is_builtin()) {
      check_builtin_ranker(run.pipeline, run.record, run.stop);
      return;
    }
    const Conversion dry_run(run.pipeline, run.record, Conversion::Subject::RewardModel, {}, {},
                             run.stop);
    dry_run.pin(run.record);
  } catch (const Error& error) {
    fail(error.kind(), "reward_model: {}", error.what());
  }
}

// The artifact may be older than the setting. It serves whether or not the copy can be made.
void keep_source_of_reused(Run& run, const artifacts::Recipe& recipe) {
  const auto lacks_copy = [&] { return artifacts::lacks_source_copy(run.pipeline.files, recipe); };
  if (!run.pipeline.options.keep_source || !lacks_copy()) return;
  std::string cause = "the job could not fetch it";
  try {
    run.conversion->follow(protocol::JobStage::Fetch);
  } catch (const Error& error) {
    if (run.stop.stop_requested()) throw;
    cause = error.what();
  }
  if (lacks_copy()) run.warn("keep_source is set, but its source has no copy: " + cause);
}

}  // namespace

StageResult fetch_stage(Run& run) {
  if (run.spec.kind == submission::Kind::Endpoint) return fetch_tokenizer(run);
  check_reward_model(run);

  try {
    run.conversion.emplace(run.pipeline, run.record, Conversion::Subject::Model,
                           run.drafts.path() / "model", run.listener(), run.stop);
  } catch (const Error& error) {
    if (run.stop.stop_requested()) throw;
    // A model that is deployed again needs no source while the store has what was made of it.
    const auto stored = run.find_artifact(run.outcome.model);
    if (!stored) throw;
    run.log(fmt::format("its stored artifact is used, as its source cannot be: {}", error.what()));
    run.outcome.manifest = stored;
    return done(describe_source(stored->model.architecture, run.outcome.model.revision));
  }
  const protocol::JobPlan plan = run.conversion->plan();
  run.conversion->pin(run.record);
  run.outcome.model.artifact = plan.key;
  run.save();  // from here on, nobody removes that artifact

  const auto stored = run.conversion->find_stored();
  if (stored && artifacts::suits(*stored, !run.spec.skips("quality"))) {
    keep_source_of_reused(run, stored->recipe);
    run.conversion->cancel();
    run.conversion.reset();
    run.outcome.manifest = stored;
  } else {
    run.conversion->follow(protocol::JobStage::Fetch);
  }
  return done(describe_source(plan.architecture, plan.revision));
}

}  // namespace paddock::pipeline
