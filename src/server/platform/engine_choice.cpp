#include "server/platform/engine_choice.h"

#include "base/os/gpus.h"
#include "base/os/process.h"
#include "base/strings.h"
#include "domain/protocol/engines/vllm_rules.h"

namespace paddock::platform {

using protocol::Engine;

EngineChoice choose_engine(const deploy::EngineOptions& options) {
  if (options.engine != Engine::Auto) {
    return {options.engine == Engine::Vllm,
            fmt::format("{}, as the server's engine setting says", to_string(options.engine))};
  }
  if (to_lower(options.device) == "cpu") return {false, "native, as the server's device is cpu"};
  if (options.gpu_layers) return {false, "not vllm, as the server sets gpu_layers"};
  const std::vector<GpuInfo> gpus = find_gpus();
  if (gpus.empty()) return {false, "not vllm, as the server finds no NVIDIA or AMD GPU"};
  const std::string machine = fmt::format("the server has {} x {}", gpus.size(), gpus.front().name);
  if (find_program(options.vllm_command)) {
    return {true, fmt::format("vllm, as it is installed and {}", machine)};
  }
  return {false, fmt::format("not vllm, which is not installed, though {}; install it with `{}`",
                             machine, protocol::kVllmInstallCommand)};
}

bool leaves_engine_open(const Settings& settings, const submission::Spec& spec) {
  return spec.kind == submission::Kind::Basic && spec.engine == Engine::Auto &&
         !settings.cluster.is_enabled;
}

void check_engine(const submission::Spec& spec) {
  Problems problems;
  if (spec.engine == Engine::Vllm) {
    protocol::check_for_vllm(spec.params, problems, "generation_params.");
    if (!problems.empty())
      problems.add("engine", "is vllm; native and llama.cpp take those values");
  } else if (spec.profile == "fp8") {
    problems.add("profile", "only vLLM runs fp8; set engine to vllm, or use q8");
  }
  problems.raise("submission");
}

}  // namespace paddock::platform
