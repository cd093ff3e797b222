#include "server/platform/deployment.h"

#include "base/os/process.h"
#include "server/deploy/cluster.h"
#include "server/store/votes/seeds.h"

namespace paddock::platform {

std::unique_ptr<deploy::Deployer> open_deployer(const Settings& settings, store::Database& database,
                                                const artifacts::ArtifactStore& artifacts) {
  auto local = deploy::make_process_deployer(own_executable(), artifacts, settings.engines);
  if (!settings.cluster.is_enabled) return local;
  return deploy::make_kserve_deployer(settings.cluster, store::seed_named(database, "worker keys"),
                                      artifacts, std::move(local));
}

void pin_hardware(const deploy::ClusterOptions& cluster, submission::Spec& spec) {
  if (spec.hardware_profile.empty()) {
    const bool needs_one = cluster.is_enabled && spec.kind == submission::Kind::Basic;
    if (!needs_one) return;
    spec.hardware_profile = cluster.hardware_profile;
  } else if (!cluster.is_enabled) {
    fail(ErrorKind::Invalid,
         "hardware_profile is for a cluster, and this server runs workers on its own machine; "
         "leave it out");
  }
  const deploy::HardwareProfile& profile = cluster.profiles.at(spec.hardware_profile);
  const bool is_open =
      spec.kind == submission::Kind::Basic && spec.engine == protocol::Engine::Auto;
  if (is_open && profile.prefers_vllm()) spec.engine = protocol::Engine::Vllm;
}

}  // namespace paddock::platform
