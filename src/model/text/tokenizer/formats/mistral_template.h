#pragma once

#include <optional>
#include <string>

#include "base/os/files.h"

namespace paddock::text {

// Mistral's own files have no chat template: their version stands for one. This gives it, for a
// folder whose vocabulary is tekken.json or tokenizer.model.vN. Its prompts are mistral-common's.
// Throws Invalid for a version that is not known.
std::optional<std::string> mistral_chat_template(const Path& folder);

}  // namespace paddock::text
