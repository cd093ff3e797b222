#pragma once

#include <memory>

#include "server/deploy/deployer.h"
#include "server/platform/settings/settings.h"
#include "server/store/database.h"

namespace paddock::platform {

// The deployer that the settings name. `artifacts` must outlive it.
std::unique_ptr<deploy::Deployer> open_deployer(const Settings& settings, store::Database& database,
                                                const artifacts::ArtifactStore& artifacts);

// Fills in the default hardware profile, and vLLM where that prefers it to an engine left open.
// Throws Invalid for a profile that this server does not have.
void pin_hardware(const deploy::ClusterOptions& cluster, submission::Spec& spec);

}  // namespace paddock::platform
