#include "server/pipeline/stages/builtin_ranker.h"

#include "server/pipeline/stages/conversion.h"
#include "server/store/models/submissions.h"

namespace paddock::pipeline {
namespace {

submission::Pin embedded_ranker(const Pipeline& pipeline, const std::stop_token& stop) {
  const auto task = pipeline.deployer.run(
      {.arguments = {"quantize", "--events", "--key-only", std::string(protocol::kBuiltinRanker)},
       .stall_timeout = pipeline.options.stall_timeout});
  while (const std::optional<std::string> line = task->next_line(stop)) {
    const std::optional<protocol::JobEvent> event = protocol::decode_job_event(*line);
    if (const auto* plan = event ? std::get_if<protocol::JobPlan>(&*event) : nullptr) {
      return {plan->revision, plan->key};
    }
  }
  fail(ErrorKind::Internal, "the job ended without a plan");
}

}  // namespace

submission::Pin find_builtin_ranker(const Pipeline& pipeline, const submission::Record& record,
                                    const std::stop_token& stop) {
  submission::Pin embedded = embedded_ranker(pipeline, stop);
  if (record.spec.awaits_ranker()) return embedded;
  const std::string wanted = record.pinned_spec().reward.model.revision;
  if (wanted.empty() || wanted == embedded.revision) return embedded;

  // Not by the store's manifests, where anyone's upload could bear the name.
  for (const submission::Record& other : store::list_submissions(pipeline.database)) {
    const submission::Pin& pin = other.outcome.reward;
    if (other.spec.reward.is_builtin() && pin.revision == wanted &&
        pipeline.artifacts.find(pin.artifact)) {
      return pin;
    }
  }
  fail(ErrorKind::Invalid,
       "the built-in ranker at {} is not this release's, and is not in the store; resubmit with "
       "--reward-model builtin for this release's",
       wanted);
}

submission::Pin check_builtin_ranker(const Pipeline& pipeline, const submission::Record& record,
                                     const std::stop_token& stop) {
  submission::Pin pin = find_builtin_ranker(pipeline, record, stop);
  if (!pipeline.artifacts.find(pin.artifact)) {
    const Conversion dry_run(pipeline, record, Conversion::Subject::RewardModel, {}, {}, stop);
  }
  return pin;
}

std::string fallback_warning(const Error& cause) {
  return fmt::format(
      "logprob stands in for the built-in ranker, which cannot be had ({}); once it can, resubmit "
      "with --reward-model builtin",
      cause.what());
}

}  // namespace paddock::pipeline
