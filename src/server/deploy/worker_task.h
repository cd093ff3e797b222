#pragma once

#include <string>

#include "base/json/json.h"
#include "server/deploy/deployer.h"

// How a worker is started and what it says of itself, wherever it runs.
namespace paddock::deploy {

// `paddock worker`, without an address. Throws Invalid if an endpoint's key is not set here.
TaskSpec worker_task(const Launch& launch, const artifacts::ArtifactStore& artifacts,
                     const std::string& name, const std::string& key);

// `description` is the worker's first line, or its answer to GET /info.
ServiceInfo read_service_info(const Json& description, std::string url, std::string key);

}  // namespace paddock::deploy
