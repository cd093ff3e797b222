#pragma once

#include <memory>

#include "server/deploy/kube/workloads.h"

namespace paddock::deploy::kube {

// A Task that runs as a Job, which is made at the first call for a line. It adopts an earlier Job
// for the same work if that has the same spec and has not ended. Any other is removed, and its pod
// gone, before a new one starts.
std::unique_ptr<Task> run_job(const Workloads& workloads, const TaskSpec& spec);

}  // namespace paddock::deploy::kube
