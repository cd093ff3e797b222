#pragma once

#include <cstdint>
#include <string>

#include "base/log.h"
#include "base/os/files.h"
#include "server/access/policy.h"
#include "server/arena/options.h"
#include "server/deploy/cluster_options.h"
#include "server/feedback/options.h"
#include "server/gateway/gateway.h"
#include "server/lifecycle/upload_limits.h"
#include "server/pipeline/options.h"

namespace paddock::platform {

// All that an operator can set. docs/configuration.md describes each.
struct Settings {
  std::string host = "127.0.0.1";
  int port = 8470;
  Path tls_certificate;
  Path tls_key;

  // Each is in the data folder if empty.
  std::string database;   // "postgresql://...", perhaps with a password: never show it
  std::string artifacts;  // a folder or "s3://bucket/prefix"

  uint64_t max_body_size = uint64_t{8} << 20U;
  uint64_t request_memory = uint64_t{300} << 20U;
  lifecycle::UploadLimits uploads;
  Seconds request_timeout{10};  // see http::ServerOptions
  Seconds drain_timeout{30};

  log::Level log_level = log::Level::Info;
  log::Format log_format = log::Format::Text;

  int max_jobs = 1;  // pipelines at once
  Seconds job_lease{12};
  Seconds stage_timeout = std::chrono::hours(4);
  uint64_t source_budget = 100'000'000'000;  // for the source weights that Paddock downloaded
  deploy::EngineOptions engines;
  pipeline::Options pipeline;
  gateway::Options gateway;
  deploy::ClusterOptions cluster;
  arena::Options arena;
  feedback::Options feedback;
  access::Policy access;
};

}  // namespace paddock::platform
