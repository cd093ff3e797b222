#pragma once

#include <string>

#include "storage/artifacts/manifest.h"

namespace paddock {

// Writes the smallest folder that a store takes for an artifact, and returns it.
inline Path write_stub_artifact(const Path& folder, const std::string& revision,
                                std::string_view weights = "weights") {
  make_folder(folder);
  write_file(folder / artifacts::kWeightsFile, weights);
  artifacts::write_manifest(folder, {.recipe = {.source = {"org/model", revision}, .profile = "q4"},
                                     .model = {"LlamaForCausalLM", 1000, 2048},
                                     .weight_bytes = weights.size(),
                                     .why_no_loss = "not measured",
                                     .files = artifacts::describe_files(folder)});
  return folder;
}

}  // namespace paddock
