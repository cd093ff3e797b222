#pragma once

#include "base/json/json.h"
#include "server/deploy/cluster_options.h"
#include "server/deploy/deployer.h"

// The specs of pods. Each passes the "restricted" Pod Security Standard, and has no access to the
// cluster's API.
namespace paddock::deploy::kube {

inline constexpr int kWorkerPort = 8080;

// One container, not yet named, which runs the task in Paddock's image. `secret` may be null.
Json pod_spec(const ClusterOptions& options, const HardwareProfile& profile, const TaskSpec& task,
              const Json& secret);

// The same in vLLM's image, for a worker that starts vLLM. Containers cannot share a GPU, as a
// model and its reward model must, so vLLM is no sidecar: an init container brings our program to
// it.
Json vllm_pod_spec(const ClusterOptions& options, const HardwareProfile& profile, TaskSpec task,
                   const Json& secret);

}  // namespace paddock::deploy::kube
