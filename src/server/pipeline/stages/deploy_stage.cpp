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

// vLLM cuts a model's context to what its cache holds.
void warn_of_cut_context(Run& run, int context) {
  const chat::GenerationParams& params = run.spec.params;
  const int needed = std::min(params.max_input_tokens + params.max_output_tokens,
                              run.outcome.manifest.value().model.context_length);
  if (context == 0 || context >= needed) return;
  run.warn(fmt::format(
      "its cache holds a context of {} tokens, so chats are cut before max_input_tokens; give it "
      "more GPU memory or a larger worker_kv_memory, or use a smaller profile",
      context));
}

}  // namespace

StageResult deploy_stage(Run& run) {
  if (run.spec.kind == submission::Kind::Basic) {
    const hub::ModelSource artifact{
        .folder = run.pipeline.artifacts.location(run.outcome.model.artifact)};
    submission::Record record = run.record;
    record.spec.tokenizer.reset();  // the artifact has its files
    const PromptCheck check = check_prompt(run.pipeline, record, artifact, "", run.stop);
    for (const std::string& warning : check.warnings) run.warn(warning);
  }

  if (run.pipeline.deployer.is_remote()) await_room(run);
  const deploy::ServiceInfo worker = run.pipeline.gateway.warm(run.record, run.stop);
  for (const std::string& warning : worker.warnings) run.warn(warning);
  if (run.spec.kind == submission::Kind::Endpoint) return done(run.spec.endpoint.url);
  if (run.spec.engine == protocol::Engine::Vllm) warn_of_cut_context(run, worker.context_length);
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
