#pragma once

#include <stop_token>

#include "base/net/metrics.h"
#include "server/deploy/deployer.h"
#include "server/gateway/gateway.h"
#include "server/lifecycle/jobs/job.h"
#include "server/lifecycle/uploads.h"
#include "server/pipeline/options.h"
#include "storage/artifacts/artifact_store.h"

namespace paddock::pipeline {

// What the stages work with. Any number of threads may run jobs through one pipeline.
struct Pipeline {
  store::Database& database;
  artifacts::ArtifactStore& artifacts;
  std::string artifacts_location;  // by which a job opens that store
  artifacts::FileStore& files;
  std::string files_location;
  const lifecycle::Uploads& uploads;
  deploy::Deployer& deployer;
  gateway::Gateway& gateway;
  Metrics& metrics;
  Path work_folder;
  Options options;

  // Runs the stages that are not over, in order, and throws what the first to fail throws.
  void run(const lifecycle::Job& job, const std::stop_token& stop) const;
};

}  // namespace paddock::pipeline
