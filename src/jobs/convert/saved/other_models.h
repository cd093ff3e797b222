#pragma once

#include <span>
#include <string>
#include <vector>

#include "storage/hub/snapshot.h"

// What else a folder or a repository holds, that its owner might have meant.
namespace paddock::convert {

// Warnings that name the safetensors files beside those that are `read`, and the subfolders that
// hold a model or an adapter.
std::vector<std::string> warn_of_other_models(const hub::Snapshot& snapshot,
                                              std::span<const std::string> read);

// transformers loads a single file and vLLM the shards beside it, and save_pretrained() leaves an
// earlier single file in place. So this throws Invalid unless both hold the same tensors. All must
// have been fetched.
void require_same_tensors(const hub::Snapshot& snapshot, std::span<const std::string> shards);

}  // namespace paddock::convert
