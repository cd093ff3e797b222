#pragma once

#include "base/json/json.h"
#include "model/weights/config/model_config.h"

// The settings in config.json that only one family has. Each function is a Family::read_settings.
namespace paddock::weights {

void read_gemma3_settings(const Json& settings, Problems& problems, ModelConfig& config);
void read_gemma4_settings(const Json& settings, Problems& problems, ModelConfig& config);
void read_ministral3_settings(const Json& settings, Problems& problems, ModelConfig& config);
void read_qwen3_moe_settings(const Json& settings, Problems& problems, ModelConfig& config);

}  // namespace paddock::weights
