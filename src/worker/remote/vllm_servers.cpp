#include "worker/remote/vllm_servers.h"

#include "model/scoring/artifact_folder.h"

namespace paddock::worker {
namespace {

Error of_reward_model(const Error& cause) {
  return {cause.kind(), fmt::format("reward model: {}", cause.what())};
}

void await_reward_model(vllm::Server& server) try {
  server.await_ready();
} catch (const Error& error) {
  throw of_reward_model(error);
}

}  // namespace

std::optional<vllm::Artifact> find_vllm_artifact(const std::optional<Path>& folder) {
  const auto manifest = folder.and_then(scoring::find_manifest);
  if (!manifest || manifest->recipe.container != artifacts::Container::Safetensors) return {};
  artifacts::verify_files(*folder, *manifest, artifacts::Check::Sizes);
  return vllm::Artifact{*folder, *manifest};
}

VllmServers::VllmServers(const vllm::Plan& plan) {
  if (plan.reward) reward_ = std::make_unique<vllm::Server>(*plan.reward);
  // A vLLM that sizes its own cache would count what the other takes meanwhile as its own.
  const bool may_load_together = plan.chat && plan.chat->kv_memory_bytes;
  if (reward_ && !may_load_together) await_reward_model(*reward_);
  if (plan.chat) chat_ = std::make_unique<vllm::Server>(*plan.chat);
  if (reward_ && may_load_together) await_reward_model(*reward_);
  if (chat_) chat_->await_ready();
}

bool VllmServers::is_stuck() const {
  return (chat_ && chat_->is_stuck()) || (reward_ && reward_->is_stuck());
}

std::optional<Error> VllmServers::check() {
  std::optional<Error> death = chat_ ? chat_->death() : std::nullopt;
  if (!death && reward_) death = reward_->death().transform(of_reward_model);
  for (vllm::Server* server : {chat(), reward()}) {
    if (death && server != nullptr) server->kill();
  }
  return death;
}

}  // namespace paddock::worker
