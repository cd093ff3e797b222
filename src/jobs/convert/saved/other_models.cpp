#include "jobs/convert/saved/other_models.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "jobs/convert/weight_files.h"
#include "model/weights/quantized/stored_numbers.h"
#include "model/weights/tensor_shelf.h"
#include "storage/hub/subfolders.h"

namespace paddock::convert {
namespace {

bool is_same_tensor(const weights::StoredTensor& one, const weights::StoredTensor* other) {
  if (other == nullptr || one.dtype != other->dtype || one.shape != other->shape) return false;
  return one.bytes == other->bytes &&
         (one.bytes == 0 ||
          std::ranges::equal(weights::map_bytes(one).data, weights::map_bytes(*other).data));
}

}  // namespace

std::vector<std::string> warn_of_other_models(const hub::Snapshot& snapshot,
                                              std::span<const std::string> read) {
  const std::set<std::string> used(read.begin(), read.end());
  std::vector<std::string> unread;
  for (const hub::ModelFile& file : snapshot.files()) {
    if (file.holds_weights() && !file.name.contains('/') && !used.contains(file.name)) {
      unread.push_back(file.name);
    }
  }
  std::vector<std::string> warnings;
  if (!unread.empty()) {
    warnings.push_back(fmt::format("the weights are read from {}, and not from {}",
                                   hub::list_briefly(read), hub::list_briefly(unread)));
  }
  if (const auto subfolders = hub::model_subfolders(snapshot); !subfolders.empty()) {
    warnings.push_back(hub::warn_of_subfolders(subfolders));
  }
  return warnings;
}

void require_same_tensors(const hub::Snapshot& snapshot, std::span<const std::string> shards) {
  std::vector<Path> paths;
  for (const std::string& name : shards) paths.push_back(snapshot.fetched().at(name));
  const weights::TensorShelf one(std::span(&snapshot.fetched().at(std::string(kSingleFile)), 1));
  const weights::TensorShelf other(paths);
  const std::vector<std::string> names = one.names();
  if (names == other.names() && std::ranges::all_of(names, [&](const std::string& name) {
        return is_same_tensor(*one.find(name), other.find(name));
      })) {
    return;
  }
  fail(ErrorKind::Invalid,
       "{} holds two different models, in {} and in the shards of {}; remove the stale one (saving "
       "shards leaves an earlier {} in place), or name a revision that has only one",
       to_string(snapshot.source()), kSingleFile, kShardIndex, kSingleFile);
}

}  // namespace paddock::convert
