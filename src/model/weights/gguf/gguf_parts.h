#pragma once

#include <optional>
#include <string>

#include "base/json/field_reader.h"
#include "model/weights/config/model_config.h"

// GGUF's metadata for the parts that only some families have: local attention, shared keys,
// per-layer inputs and experts. `standard` is the section that is named after the family, and `own`
// is Paddock's.
namespace paddock::weights {

void describe_parts(const ModelConfig& config, Json& standard, Json& own);

// The model has the sizes that all layers share already.
void read_parts(FieldReader& standard, FieldReader& own, const Family& family, Architecture& model);

// A use of those parts that stock llama.cpp would not follow, in words.
std::optional<std::string> find_own_part(const ModelConfig& config);

}  // namespace paddock::weights
