#include "server/pipeline/cluster_needs.h"

#include "server/pipeline/stages/conversion.h"
#include "server/store/models/submissions.h"
#include "server/store/operations/jobs.h"

namespace paddock::pipeline {

using submission::Kind;
using submission::Record;

deploy::Demand demand_of(const Pipeline& pipeline) {
  deploy::Demand demand;
  for (const store::QueuedJob& job : store::list_jobs(pipeline.database)) {
    demand.in_pipeline.insert(job.submission_id);
  }
  for (const Record& record : store::list_submissions(pipeline.database)) {
    if (record.spec.kind == Kind::Blend) continue;
    if (may_serve(record.status)) {
      demand.serving.push_back(pipeline.gateway.launch_of(record));
    } else if (record.status == submission::Status::Pending) {
      demand.pending.push_back(pipeline.gateway.launch_of(record));
    }
  }
  return demand;
}

std::vector<Json> manifests_of(const Pipeline& pipeline, const deploy::Cluster& cluster,
                               const Record& record) {
  const submission::Spec& spec = record.spec;
  if (spec.kind == Kind::Blend) {
    fail(ErrorKind::Invalid, "{} is a blend, which runs nothing of its own; name a member",
         record.id);
  }
  std::vector<Json> objects;
  const auto add_job = [&](Conversion::Subject subject) {
    if (const auto job = Conversion::cluster_task(pipeline, record, subject)) {
      objects.append_range(cluster.manifests(*job));
    }
  };
  if (spec.kind == Kind::Basic) add_job(Conversion::Subject::Model);
  if (spec.reward.kind == submission::Reward::Kind::Model || spec.awaits_ranker()) {
    add_job(Conversion::Subject::RewardModel);
  }
  if (spec.kind == Kind::Endpoint || !record.outcome.model.artifact.empty()) {
    objects.append_range(cluster.manifests(pipeline.gateway.launch_of(record)));
  }
  return objects;
}

}  // namespace paddock::pipeline
