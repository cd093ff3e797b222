#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/hub/snapshot.h"

// Which of a snapshot's files hold the weights. None of this fetches a large file.
namespace paddock::convert {

inline constexpr std::string_view kSingleFile = "model.safetensors";
inline constexpr std::string_view kShardIndex = "model.safetensors.index.json";
inline constexpr std::string_view kAdapterConfig = "adapter_config.json";
inline constexpr std::string_view kAdapterWeights = "adapter_model.safetensors";

bool has_whole_weights(const hub::Snapshot& snapshot);

// The one safetensors file, or the shards that the index names. Throws Invalid, with the way out,
// if one is missing or is only a Git LFS pointer, or if the weights are in another format.
std::vector<std::string> find_weight_files(hub::Snapshot& snapshot);

// The shards of an index that lies beside the single file, if all of them are there too.
std::vector<std::string> find_rival_shards(hub::Snapshot& snapshot);

// The checks of find_weight_files, for kAdapterWeights.
void check_adapter_file(hub::Snapshot& snapshot);

}  // namespace paddock::convert
