#pragma once

#include <memory>
#include <string>

#include "access/guard.h"
#include "api/settings.h"
#include "arena/arena.h"
#include "arena/experiment_watcher.h"
#include "artifacts/artifact_store.h"
#include "base/metrics.h"
#include "deploy/cluster.h"
#include "gateway/clearance.h"
#include "gateway/gateway.h"
#include "lifecycle/gc.h"
#include "lifecycle/job_runner.h"
#include "lifecycle/leadership.h"
#include "lifecycle/periodic.h"
#include "lifecycle/reconciler.h"
#include "lifecycle/submissions.h"
#include "lifecycle/uploads.h"
#include "lifecycle/webhook_sender.h"
#include "pipeline/pipeline.h"
#include "pipeline/preview_slots.h"
#include "pipeline/score_renewer.h"
#include "store/database.h"

namespace paddock::api {

// The parts of a running server, which the routes call. Each may use those declared before it.
struct Platform {
  // One that is not lasting serves a single command, and so starts no work unasked.
  Platform(const Path& data_folder, Settings chosen, bool is_lasting);

  // Pins what the server's settings decide, so that a later change of them alters no submission.
  submission::Spec with_defaults(submission::Spec spec) const;

  // Acts now on a change that polling would find in a moment.
  void notice_change(const std::string& submission_id);

  const Settings settings;
  const lifecycle::Gate& gate = settings.gateway.gate;
  const Clock& clock = system_clock();
  Metrics metrics;
  pipeline::PreviewSlots preview_slots;
  std::unique_ptr<store::Database> database;
  lifecycle::Leadership leadership;
  std::unique_ptr<artifacts::FileStore> files;
  std::unique_ptr<artifacts::ArtifactStore> artifacts;
  std::unique_ptr<deploy::Deployer> deployer;
  deploy::Cluster* const cluster = dynamic_cast<deploy::Cluster*>(deployer.get());  // or null
  access::Guard guard;
  const gateway::Clearance clearance{*database, guard, gate};
  lifecycle::Submissions submissions;
  arena::ExperimentQueue experiments{*database, submissions, gate, clock};
  arena::ExperimentWatcher experiment_watcher{experiments, leadership};
  lifecycle::Uploads uploads;
  gateway::Gateway gateway;
  arena::Arena arena;
  pipeline::Pipeline pipeline;
  lifecycle::Reconciler reconciler;
  lifecycle::Periodic reconciling;
  lifecycle::Periodic reconciling_cluster;
  lifecycle::Collector collector;
  lifecycle::Periodic sweeping;
  lifecycle::WebhookSender webhooks;
  std::unique_ptr<pipeline::ScoreRenewer> score_renewer;  // null unless it is lasting
  lifecycle::JobRunner jobs;
};

}  // namespace paddock::api
