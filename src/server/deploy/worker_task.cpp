#include "server/deploy/worker_task.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/os/machine.h"

namespace paddock::deploy {
namespace {

void add_endpoint(const ServiceSpec& spec, TaskSpec& task) {
  const submission::Endpoint& endpoint = *spec.endpoint;
  task.arguments.push_back("--endpoint=" + endpoint.url);
  task.arguments.push_back("--endpoint-model=" + endpoint.model);
  if (!spec.endpoint_tokenizer.empty()) task.arguments.push_back(spec.endpoint_tokenizer);

  std::string& key = task.secrets["PADDOCK_ENDPOINT_KEY"];
  if (endpoint.api_key_env.empty()) return;
  key = environment_variable(endpoint.api_key_env.c_str()).value_or("");
  if (key.empty()) {
    fail(ErrorKind::Invalid,
         "api_key_env names {}, which is not set on the server; set it there and restart",
         endpoint.api_key_env);
  }
}

}  // namespace

TaskSpec worker_task(const Launch& launch, const artifacts::ArtifactStore& artifacts,
                     const std::string& name, const std::string& key) {
  const ServiceSpec& spec = launch.spec;
  TaskSpec task{.arguments = {"worker", "--json", "--name=" + name},
                .secrets = {{"PADDOCK_KEY", key}}};
  if (spec.endpoint) add_endpoint(spec, task);
  if (!spec.model_artifact.empty()) {
    task.arguments.push_back(artifacts.location(spec.model_artifact));
  }
  if (!spec.reward_artifact.empty()) {
    task.arguments.push_back("--reward=" + artifacts.location(spec.reward_artifact));
  }
  if (spec.reward_tokens != protocol::kDefaultRewardTokens) {
    task.arguments.push_back(fmt::format("--reward-tokens={}", spec.reward_tokens));
  }
  if (spec.engine != protocol::Engine::Auto) {
    task.arguments.push_back(fmt::format("--engine={}", to_string(spec.engine)));
  }
  const ServiceLimits& limits = launch.limits;
  if (!limits.devices.empty()) {
    task.arguments.push_back(fmt::format("--device={}", fmt::join(limits.devices, ",")));
  }
  for (const auto& [flag, value] :
       {std::pair("--threads", limits.threads), std::pair("--kv-memory", limits.kv_memory_mb),
        std::pair("--queue", limits.queue), std::pair("--gpu-memory", limits.gpu_memory_mb)}) {
    if (value > 0) task.arguments.push_back(fmt::format("{}={}", flag, value));
  }
  return task;
}

ServiceInfo read_service_info(const Json& description, std::string url, std::string key) {
  return {.url = std::move(url),
          .key = std::move(key),
          .engine = description.value("engine", ""),
          .cpu = description.value("cpu", ""),
          .threads = description.value("threads", 0),
          .gpu = description.value("gpu", ""),
          .gpus = description.value("gpus", 0),
          .kv_memory_bytes = description.value("kv_memory_bytes", uint64_t{0}),
          .max_sequences = description.value("max_sequences", 0),
          .context_length = description.value("context_length", 0),
          .warnings = description.value("warnings", std::vector<std::string>())};
}

}  // namespace paddock::deploy
