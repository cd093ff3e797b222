#include "domain/protocol/engines/vllm_rules.h"

#include "base/os/process.h"
#include "base/strings.h"
#include "domain/protocol/engine.h"

namespace paddock::protocol {

Path require_vllm(std::string_view command) {
  if (auto program = find_program(command)) return std::move(*program);
  fail(ErrorKind::Invalid,
       "vLLM is not installed: there is no program '{}'; install it with `{}`, or name it in "
       "vllm_command",
       excerpt(command, 200), kVllmInstallCommand);
}

void check_for_vllm(const chat::GenerationParams& params, Problems& problems,
                    std::string_view path) {
  const auto complain = [&](std::string_view name, std::string_view complaint) {
    problems.add(fmt::format("{}{}", path, name), complaint);
  };
  // It computes in 32 bits, where a stronger penalty can make a logit infinite.
  if (params.repetition_penalty < 1e-6 || params.repetition_penalty > 1e6) {
    complain("repetition_penalty", "on vLLM, must be from 0.000001 to 1000000");
  }
  for (const auto& [name, value] : {std::pair("dry_multiplier", params.dry_multiplier),
                                    std::pair("xtc_probability", params.xtc_probability)}) {
    if (value != 0) complain(name, "vLLM has no such sampler; set it to 0, or use another engine");
  }
  if (params.temperature < kGreedyTemperature) return;
  if (params.temperature < 0.01 || params.temperature > 2) {
    complain("temperature", "on vLLM, must be 0 or from 0.01 to 2");
  }
  if (params.top_p < 1 && params.min_p > 0) {
    complain("min_p",
             "vLLM applies it before top_p, which then cuts more than on other engines; set top_p "
             "to 1 or min_p to 0");
  }
}

}  // namespace paddock::protocol
