#pragma once

#include <memory>
#include <optional>

#include "model/text/prompt/prompt_builder.h"
#include "model/weights/model.h"
#include "storage/artifacts/manifest.h"

// Opens the parts of an artifact.
namespace paddock::scoring {

// Nothing for a hand-made folder with just a GGUF file and a tokenizer.
std::optional<artifacts::Manifest> find_manifest(const Path& folder);

// Throws Invalid for a folder that is not an artifact, or is a damaged one.
std::unique_ptr<weights::Model> open_weights(const Path& folder);

text::PromptBuilder load_prompt_builder(const Path& folder);

// The repo that the artifact was made from, else the folder's name.
std::string source_name(const Path& folder);

}  // namespace paddock::scoring
