#include "model/vllm/launch.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <random>
#include <ranges>

#include "base/os/machine.h"
#include "base/strings.h"
#include "domain/protocol/engines/vllm_rules.h"

namespace paddock::vllm {
namespace {

using Arguments = std::vector<std::string>;

Arguments default_arguments(const Launch& launch) {
  const size_t gpus = std::max<size_t>(launch.gpus.size(), 1);
  Arguments arguments{
      fmt::format("--max-model-len={}", launch.context_length.value_or(-1)),
      fmt::format("--max-num-seqs={}", max_sequences(launch)),
      fmt::format("--tensor-parallel-size={}", gpus),
      // Its own is 0, with which a restarted worker would write the same replies again.
      fmt::format("--seed={}", std::random_device()() >> 1U),
      "--language-model-only",
      "--disable-uvicorn-access-log",
      "--no-use-tqdm-on-load",
  };
  if (launch.kv_memory_bytes) {
    arguments.push_back(fmt::format("--kv-cache-memory-bytes={}", *launch.kv_memory_bytes / gpus));
  }
  if (!launch.gpus.empty()) {
    const uint64_t size = std::ranges::min(launch.gpus, {}, &GpuInfo::memory_bytes).memory_bytes;
    const double share = static_cast<double>(launch.gpu_memory_bytes) / static_cast<double>(size);
    arguments.push_back(fmt::format("--gpu-memory-utilization={:.4f}", std::min(share, 1.0)));
  }
  if (launch.batch_tokens) {
    arguments.push_back(fmt::format("--max-num-batched-tokens={}", *launch.batch_tokens));
  }
  const bool classifies = launch.runner == Launch::Runner::Classify;
  if (classifies) arguments.emplace_back("--runner=pooling");
  // Compiling takes minutes, and pays for the single-token steps of a GPU alone.
  if (classifies || launch.gpus.empty()) arguments.emplace_back("--enforce-eager");
  return arguments;
}

// A socket in a private folder, since vLLM's key guards only some of its routes.
Arguments fixed_arguments(const Launch& launch, const Path& socket) {
  return {
      "--uds=" + socket.string(), fmt::format("--served-model-name={}", kModelName),
      "--no-trust-remote-code", "--config-format=hf",
      // It will not start a classifier of one label without a tokenizer, though it uses none.
      launch.runner == Launch::Runner::Classify ? "--tokenizer-mode=hf" : "--skip-tokenizer-init",
      "--generation-config=vllm",  // else the repo's sampling defaults would apply
      "--logprobs-mode=raw_logprobs", "--scheduling-policy=priority",
      "--enable-prompt-tokens-details"};
}

std::map<std::string, std::string> environment(const Launch& launch, const Path& socket,
                                               const std::string& key) {
  std::map<std::string, std::string> variables{
      {"VLLM_API_KEY", key},
      {"VLLM_RPC_BASE_PATH", socket.parent_path().string()},
      {"VLLM_LOGGING_LEVEL", "INFO"},  // at which it says where it runs
      {"NO_COLOR", "1"},
      {"PYTHONUNBUFFERED", "1"},
      // It would report usage, ask the hub, and find its address by a route to a public host.
      {"VLLM_NO_USAGE_STATS", "1"},
      {"DO_NOT_TRACK", "1"},
      {"HF_HUB_OFFLINE", "1"},
      {"HF_HUB_DISABLE_TELEMETRY", "1"},
      {"VLLM_HOST_IP", "127.0.0.1"},
      {"GLOO_SOCKET_IFNAME", "lo"},
      {"NCCL_SOCKET_IFNAME", "lo"},
  };
  // It has no use for our secrets. Kubernetes sets VLLM_PORT to a URL for a Service named vllm.
  for (const char* name :
       {"PADDOCK_KEY", "HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "VLLM_PORT"}) {
    variables[name] = "";
  }
  const auto selectors = launch.gpus | std::views::transform(&GpuInfo::selector);
  if (launch.gpus.empty()) {
    // It would bind itself to the first cores, and so would every other vLLM on the machine.
    variables["VLLM_CPU_OMP_THREADS_BIND"] =
        environment_variable("VLLM_CPU_OMP_THREADS_BIND").value_or("nobind");
    variables["OMP_NUM_THREADS"] = std::to_string(launch.threads);
  } else {
    const bool is_nvidia = launch.gpus.front().is_nvidia();
    variables["CUDA_VISIBLE_DEVICES"] = "";  // on AMD, it refuses two variables that differ
    variables[is_nvidia ? "CUDA_VISIBLE_DEVICES" : "HIP_VISIBLE_DEVICES"] =
        fmt::to_string(fmt::join(selectors, ","));
  }
  return variables;
}

}  // namespace

int max_sequences(const Launch& launch) {
  std::optional<int64_t> given;
  const Arguments& arguments = launch.arguments;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string argument = replace_all(arguments[i], "_", "-");
    const std::vector<std::string_view> parts = split(argument, '=');
    if (parts.front() != "--max-num-seqs") continue;
    if (parts.size() > 1) given = parse_integer(parts[1]);
    if (parts.size() == 1 && i + 1 < arguments.size()) given = parse_integer(arguments[i + 1]);
  }
  const int usual = launch.gpus.empty() ? 128 : 256;
  return static_cast<int>(given.value_or(std::min(usual, launch.max_states.value_or(usual))));
}

Command make_command(const Launch& launch, const Path& socket, const std::string& key) {
  Command command{.program = protocol::require_vllm(launch.program),
                  .arguments = {"serve", absolute(launch.folder).string()},
                  .environment = environment(launch, socket, key),
                  .kills_descendants = true};
  // Of two values for one flag, it takes the later.
  command.arguments.append_range(default_arguments(launch));
  command.arguments.append_range(launch.arguments);
  command.arguments.append_range(fixed_arguments(launch, socket));
  return command;
}

}  // namespace paddock::vllm
