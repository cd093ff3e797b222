#pragma once

#include <functional>

#include "server/deploy/cluster.h"
#include "server/deploy/kube/workloads.h"

namespace paddock::deploy::kube {

// As Cluster::reconcile. What fails for one object is logged, and the others are still seen to.
void reconcile(const Workloads& workloads, const std::function<Demand()>& look_up);

}  // namespace paddock::deploy::kube
