// Lints the formatter against the model's tokenizer, and starts a worker.
#include "base/machine.h"
#include "pipeline/preview.h"
#include "pipeline/stages.h"

namespace paddock::pipeline {

StageResult deploy_stage(Run& run) {
  if (run.spec.kind == submission::Kind::Basic) {
    const hub::ModelSource artifact{
        .folder = run.pipeline.artifacts.location(run.outcome.model.artifact)};
    const PromptCheck check = check_prompt(run.pipeline, run.spec, artifact, "", run.stop);
    for (const std::string& warning : check.warnings) run.warn(warning);
  }

  const deploy::ServiceInfo worker = run.pipeline.gateway.warm(run.record, run.stop);
  if (run.spec.kind == submission::Kind::Endpoint) return done(run.spec.endpoint.url);
  run.outcome.hardware = {.cpu = cpu_name(), .threads = worker.threads, .engine = worker.engine};
  return done(fmt::format("{} engine, {} thread{}", worker.engine, worker.threads,
                          worker.threads == 1 ? "" : "s"));
}

}  // namespace paddock::pipeline
