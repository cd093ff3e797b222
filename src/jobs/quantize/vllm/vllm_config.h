#pragma once

#include <optional>
#include <string>

#include "base/json/json.h"
#include "jobs/quantize/vllm/vllm_layout.h"

namespace paddock::quantize {

// Why vLLM would refuse a model that the native engine runs, or compute something else.
std::optional<std::string> why_not_vllm(const weights::ModelConfig& config);

// The config.json that goes with the layout. It states what the native engine follows and nothing
// else of `source`, the checkpoint's own, so no other setting can make the two engines differ.
Json vllm_config(const Json& source, const weights::Checkpoint& checkpoint,
                 const VllmLayout& layout);

}  // namespace paddock::quantize
