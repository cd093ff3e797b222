#include "server/deploy/deployer.h"

#include "storage/artifacts/shared_tokenizers.h"

namespace paddock::deploy {

ServiceSpec service_of(const submission::Record& record, const Path& files_location) {
  ServiceSpec service{.model_artifact = record.outcome.model.artifact,
                      .reward_artifact = record.outcome.reward.artifact,
                      .endpoint_tokenizer = record.outcome.endpoint_tokenizer,
                      .hardware_profile = record.spec.hardware_profile};
  if (record.spec.kind == submission::Kind::Endpoint) service.endpoint = record.spec.endpoint;
  if (const auto name = artifacts::shared_tokenizer_name(service.endpoint_tokenizer)) {
    service.endpoint_tokenizer = files_location / *name;
  }
  return service;
}

}  // namespace paddock::deploy
