// Sends real requests through the gateway, and fails the submission on an unhealthy reply.
#include "server/evaluate/stress_check.h"
#include "server/pipeline/stages/measuring.h"

namespace paddock::pipeline {

StageResult stress_stage(Run& run) {
  if (const auto twin = run.twin(submission::Stage::Stress);
      twin && twin->outcome.stress.value().reply_counts) {
    run.outcome.stress = twin->outcome.stress;
    run.outcome.sample = twin->outcome.sample;
    for (const std::string& warning : twin->outcome.stress.value().warnings) run.warn(warning);
    return done(taken_from(*twin));
  }

  const auto on_progress = [&](int answered, int total) {
    run.report(
        {"stress", static_cast<uint64_t>(answered), static_cast<uint64_t>(total), "requests"});
  };
  const evaluate::StressReport report = evaluate::stress_check(
      ask_model(run), gateway::defaults_of(run.record), {.on_progress = on_progress});
  if (run.stop.stop_requested()) fail(ErrorKind::Unavailable, "the stress check was stopped");

  withdraw_warnings(run, submission::Stage::Stress);
  run.outcome.stress = report;
  if (!report.sample_message.empty()) {
    run.outcome.sample = {report.sample_message, report.sample_reply};
  }
  run.save();
  for (const std::string& warning : report.warnings) run.warn(warning);
  if (report.failure) throw Error(*report.failure);
  return done(fmt::format("mean {:.2f} s over {} serial requests", report.serial.seconds->mean,
                          report.serial.requests));
}

}  // namespace paddock::pipeline
