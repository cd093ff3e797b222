#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "base/os/files.h"
#include "model/weights/config/model_config.h"
#include "storage/hub/snapshot.h"

// A model that Paddock cannot convert, and that vLLM gets as it was published.
namespace paddock::convert {

inline constexpr std::string_view kModelOptConfig = "hf_quant_config.json";

// Sets only `class_name` and `is_classifier`. Throws Invalid, with the way out, for what is clearly
// neither a chat model nor a classifier that reads token ids alone.
weights::ModelConfig identify_passed_model(const Json& config);

// The files beside weights and tokenizer that vLLM may need. None is code or a pickle. Throws
// Invalid for a weights file whose name an artifact cannot have.
std::vector<std::string_view> passed_settings(std::span<const std::string> weight_files);

// Copies each source to `folder` under its name. `progress` counts their bytes together.
void copy_weights(std::span<const Path> sources, std::span<const std::string> names,
                  const Path& folder, const hub::Progress& progress);

}  // namespace paddock::convert
