#include "server/pipeline/stages/measuring.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/crypto/hash.h"

namespace paddock::pipeline {
namespace {

std::string nothing_measured(const Run& run, submission::Stage stage) {
  return fmt::format("the {} stage measured nothing; `paddock evaluate {}` tries again",
                     to_string(stage), run.record.id);
}

}  // namespace

// The record is copied, since progress changes the original meanwhile.
evaluate::Ask ask_model(const Run& run) {
  return [&run, target = run.record](const protocol::ReplyRequest& request) {
    const gateway::Question question{.make_request = [&](const auto&) { return request; },
                                     .stop = run.stop};
    return run.pipeline.gateway.ask(target, question).value().reply;
  };
}

std::optional<StageResult> skipped_on_request(const Run& run, submission::Stage stage) {
  if (std::ranges::contains(run.pipeline.options.skip_stages, to_string(stage))) {
    return skipped("as the server's skip_stages says");
  }
  if (run.skips(to_string(stage))) return skipped("as the submission asked");
  return std::nullopt;
}

std::string taken_from(const submission::Record& twin) {
  return fmt::format("as measured for {}, which replies alike", twin.id);
}

StageResult give_up(Run& run, submission::Stage stage, const Error& cause) {
  const bool may_yet_pass = is_retryable(cause.kind()) && !run.is_last_attempt();
  if (may_yet_pass || run.stop.stop_requested()) throw Error(cause);
  run.warn(nothing_measured(run, stage));
  return skipped(cause.what());
}

void withdraw_warnings(Run& run, submission::Stage stage) {
  submission::Outcome& outcome = run.outcome;
  std::vector<std::string> old;
  if (stage == submission::Stage::Stress && outcome.stress) old = outcome.stress->warnings;
  if (stage == submission::Stage::Profile && outcome.profile) old = outcome.profile->warnings;
  old.push_back(nothing_measured(run, stage));
  for (const std::string& warning : old) std::erase(outcome.warnings, warning);
}

std::string setup_digest(const Json& settings) {
  constexpr size_t kDigits = 16;
  return sha256(dump_json(settings)).substr(0, kDigits);
}

}  // namespace paddock::pipeline
