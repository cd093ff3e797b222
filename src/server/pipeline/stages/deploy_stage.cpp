// Lints the formatter against the model's tokenizer, and starts a worker.
#include "server/pipeline/preview.h"
#include "server/pipeline/stages/stages.h"

namespace paddock::pipeline {
namespace {

// A request would be refused where a cluster has no room, but a submission waits its turn.
void await_room(Run& run) {
  deploy::Launch launch = run.pipeline.gateway.launch_of(run.record);
  launch.cluster_work = run.cluster_work("deploy");
  const auto service = run.pipeline.deployer.start(launch, run.stop);
  if (service->info().reserved_gpus > 0 && service->info().gpus == 0) {
    run.warn(
        "its hardware profile reserves a GPU, but its worker runs on the CPU; give the profile an "
        "image that was built for that GPU");
  }
}

}  // namespace

StageResult deploy_stage(Run& run) {
  if (run.spec.kind == submission::Kind::Basic) {
    const hub::ModelSource artifact{
        .folder = run.pipeline.artifacts.location(run.outcome.model.artifact)};
    const PromptCheck check = check_prompt(run.pipeline, run.record, artifact, "", run.stop);
    for (const std::string& warning : check.warnings) run.warn(warning);
  }

  if (run.pipeline.deployer.is_remote()) await_room(run);
  const deploy::ServiceInfo worker = run.pipeline.gateway.warm(run.record, run.stop);
  for (const std::string& warning : worker.warnings) run.warn(warning);
  if (run.spec.kind == submission::Kind::Endpoint) return done(run.spec.endpoint.url);
  run.outcome.hardware = {.cpu = worker.cpu,
                          .threads = worker.threads,
                          .engine = worker.engine,
                          .gpu = worker.gpu,
                          .gpus = worker.gpus};
  if (worker.gpus > 0) {
    return done(fmt::format("{} engine, {} x {}", worker.engine, worker.gpus, worker.gpu));
  }
  return done(fmt::format("{} engine, {} thread{}", worker.engine, worker.threads,
                          worker.threads == 1 ? "" : "s"));
}

}  // namespace paddock::pipeline
