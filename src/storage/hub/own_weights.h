#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file_lock.h"
#include "storage/hub/cache.h"

// The cache is shared with the user's other tools, so Paddock leaves a receipt for each weights
// file that it downloads, and removes no other. A file that another program has since written is
// no longer Paddock's.
namespace paddock::hub {

// Call both with the blob's lock. A download that another program began stays that program's.
void begin_receipt(const RepoCache& cache, std::string_view hash);
void finish_receipt(const RepoCache& cache, std::string_view hash);

void note_use(const RepoCache& cache, std::string_view hash);

// None of the repository's weights are removed while this lasts. Nothing in a read-only cache.
std::optional<FileLock> keep_weights(const RepoCache& cache);

struct OwnWeights {
  std::string repo;
  std::string hash;
  uint64_t bytes = 0;  // of a download that was cut off, as many as arrived
  std::filesystem::file_time_type last_used;
};

// Least recently used first.
std::vector<OwnWeights> list_own_weights(const Path& cache);

bool is_in_use(const Path& cache, const OwnWeights& weights);

// With the snapshots' links to it. False if it is in use, or no longer ours.
bool remove_own_weights(const Path& cache, const OwnWeights& weights);

}  // namespace paddock::hub
