#include "jobs/convert/weight_files.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/json/json.h"
#include "base/strings.h"
#include "model/weights/safetensors.h"
#include "storage/hub/subfolders.h"

namespace paddock::convert {
namespace {

constexpr uint64_t kMaxLfsPointer = 1024;

std::string why_no_weights(const hub::Snapshot& snapshot) {
  const auto has = [&](std::string_view ending) {
    return std::ranges::any_of(snapshot.files(), [&](const hub::ModelFile& file) {
      return file.name.ends_with(ending) && file.name != "training_args.bin";
    });
  };
  if (has(".safetensors")) {
    return fmt::format(
        "has neither {} nor {} at its top level; save the model with transformers' "
        "save_pretrained()",
        kSingleFile, kShardIndex);
  }
  if (has(".bin") || has(".pt") || has(".pth")) {
    return "has only pickled weights, which can run code when loaded; load them where you trust "
           "them and save safetensors with save_pretrained(), or name a revision that has those";
  }
  if (has(".gguf")) {
    return "has only GGUF files; use the model that they were made from, or serve one with "
           "llama-server and submit that as an endpoint";
  }
  return fmt::format("has no weights; expected {} or {}", kSingleFile, kShardIndex);
}

[[noreturn]] void refuse(const hub::Snapshot& snapshot, std::string_view fault) {
  fail(ErrorKind::Invalid, "{} {}", to_string(snapshot.source()), fault);
}

std::vector<std::string> shards_in(const Path& index_file) {
  const Json index = read_json_file(index_file);
  const auto homes = index.find("weight_map");
  if (homes == index.end() || homes->empty() ||
      !std::all_of(homes->begin(), homes->end(),
                   [](const Json& name) { return name.is_string(); })) {
    fail(ErrorKind::Invalid, "{} has no weight_map of file names; save the model again",
         index_file.string());
  }
  std::set<std::string> shards;
  for (const Json& name : *homes) shards.insert(name.get<std::string>());
  return {shards.begin(), shards.end()};
}

void check_is_no_pointer(hub::Snapshot& snapshot, const hub::ModelFile& file) {
  if (file.size <= kMaxLfsPointer) weights::refuse_lfs_pointer(snapshot.fetch(file.name));
}

// Saving a single file over shards removes them and leaves their index, which then means nothing.
std::vector<std::string> shards_beside_single_file(hub::Snapshot& snapshot) {
  if (snapshot.find(kSingleFile) == nullptr || snapshot.find(kShardIndex) == nullptr) return {};
  std::vector<std::string> shards = shards_in(snapshot.fetch(kShardIndex));
  const bool are_there = std::ranges::all_of(shards, [&](const std::string& name) {
    return snapshot.find(name) != nullptr && snapshot.find(name)->holds_weights();
  });
  return are_there ? shards : std::vector<std::string>();
}

}  // namespace

bool has_whole_weights(const hub::Snapshot& snapshot) {
  return snapshot.find(kSingleFile) != nullptr || snapshot.find(kShardIndex) != nullptr;
}

std::vector<std::string> find_weight_files(hub::Snapshot& snapshot) {
  if (!has_whole_weights(snapshot)) {
    hub::refuse_subfolders(to_string(snapshot.source()), hub::model_subfolders(snapshot));
    refuse(snapshot, why_no_weights(snapshot));
  }
  std::vector<std::string> names{std::string(kSingleFile)};
  if (snapshot.find(kSingleFile) == nullptr ||
      std::ranges::contains(shards_beside_single_file(snapshot), kSingleFile)) {
    names = shards_in(snapshot.fetch(kShardIndex));
  }
  for (const std::string& name : names) {
    const hub::ModelFile* file = snapshot.find(name);
    if (file == nullptr) {
      refuse(snapshot, fmt::format("lacks the shard {}, which its index names; add that file",
                                   excerpt(name, 120)));
    }
    // A folder's hash leaves out files that are named like pickles.
    if (!file->holds_weights()) {
      refuse(snapshot, fmt::format("has the shard {}, whose name does not end in .safetensors; "
                                   "save the model again with save_pretrained()",
                                   excerpt(name, 120)));
    }
    check_is_no_pointer(snapshot, *file);
  }
  return names;
}

std::vector<std::string> find_rival_shards(hub::Snapshot& snapshot) {
  std::vector<std::string> shards = shards_beside_single_file(snapshot);
  if (std::ranges::contains(shards, kSingleFile)) shards.clear();
  return shards;
}

void check_adapter_file(hub::Snapshot& snapshot) {
  const hub::ModelFile* file = snapshot.find(kAdapterWeights);
  if (file == nullptr) {
    refuse(snapshot, fmt::format("is an adapter without {}; pickled weights are never loaded, so "
                                 "save it again with peft's save_pretrained()",
                                 kAdapterWeights));
  }
  check_is_no_pointer(snapshot, *file);
}

}  // namespace paddock::convert
