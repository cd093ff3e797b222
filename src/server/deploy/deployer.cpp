#include "server/deploy/deployer.h"

namespace paddock::deploy {

ServiceSpec service_of(const submission::Record& record, const Path& files_location) {
  ServiceSpec service{.model_artifact = record.outcome.model.artifact,
                      .reward_artifact = record.outcome.reward.artifact,
                      .hardware_profile = record.spec.hardware_profile,
                      .engine = record.spec.engine};
  if (!service.reward_artifact.empty()) service.reward_tokens = record.spec.reward_tokens;
  if (record.spec.kind == submission::Kind::Endpoint) service.endpoint = record.spec.endpoint;
  if (const std::string& name = record.outcome.endpoint_tokenizer; !name.empty()) {
    service.endpoint_tokenizer = files_location / name;
  }
  return service;
}

}  // namespace paddock::deploy
