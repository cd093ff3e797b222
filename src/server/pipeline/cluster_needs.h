#pragma once

#include <vector>

#include "server/deploy/cluster.h"
#include "server/pipeline/pipeline.h"

// What submissions need of a cluster.
namespace paddock::pipeline {

deploy::Demand demand_of(const Pipeline& pipeline);

// The submission's Jobs and, once its model is pinned, its worker. Throws Invalid for a blend.
std::vector<Json> manifests_of(const Pipeline& pipeline, const deploy::Cluster& cluster,
                               const submission::Record& record);

}  // namespace paddock::pipeline
