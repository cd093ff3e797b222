#include "server/pipeline/safety/judge.h"

#include <nlohmann/json.hpp>

#include "server/gateway/worker_client.h"
#include "server/pipeline/safety/score_basis.h"

namespace paddock::pipeline {
namespace {

std::string stored_artifact(Run& run) {
  Conversion::Listener listener = run.listener();
  listener.on_note = [](const auto&) {};  // they are not about the submission's model
  Conversion conversion(run.pipeline, run.record, Conversion::Subject::Judge,
                        run.drafts.path() / "judge", std::move(listener), run.stop);
  std::string key = conversion.plan().key;
  run.hold(key);
  if (conversion.find_stored()) {
    conversion.cancel();
  } else {
    conversion.store();
  }
  return key;
}

}  // namespace

Judge::Judge(Run& run) try : run_(run), choice_(run.pipeline.options.judge) {
  if (choice_.guard.url.empty()) {
    spec_.reward_artifact = stored_artifact(run);
  } else {
    spec_.endpoint = choice_.guard;
  }
} catch (const Error& error) {
  throw JudgeFailure(error);
}

Json Judge::identity() const { return judge_identity(choice_, spec_.reward_artifact); }

protocol::Judgement Judge::judge(protocol::JudgeRequest request) try {
  if (!worker_) {
    deploy::Launch launch{.name = "the judge", .spec = spec_};
    if (!spec_.endpoint) {
      launch.cluster_work = run_.cluster_work("judge");
      launch.cluster_work->max_wait = run_.pipeline.options.stall_timeout;
    }
    worker_ = run_.pipeline.deployer.start(launch, run_.stop);
  }
  request.threshold = choice_.threshold;
  request.labels = choice_.labels;
  const gateway::WorkerClient client(http_, worker_->info().url, worker_->info().key);
  return client.judge(request, {.stop = run_.stop});
} catch (const Error& error) {
  throw JudgeFailure(error);
}

}  // namespace paddock::pipeline
