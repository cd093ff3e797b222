#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "storage/artifacts/file_store.h"
#include "storage/artifacts/manifest.h"

namespace paddock::artifacts {

struct StoredArtifact {
  std::string key;
  uint64_t bytes = 0;
  Time written;  // its newest file

  void count(const StoredFile& file);
};

// Follows a long transfer. A stop makes it throw Unavailable.
struct Watch {
  // In bytes. Any thread may call it, but one at a time, and what it throws ends the transfer.
  std::function<void(uint64_t done, uint64_t total)> on_progress = [](uint64_t, uint64_t) {};
  std::stop_token stop;
};

// Keeps artifacts under the reuse_key of their recipe. An artifact is there whole or not at all.
// Any number of threads and processes may share a store. One that is out of reach is Unavailable.
// To find or to replace an artifact of a later release throws NewerFormat.
class ArtifactStore {
 public:
  virtual ~ArtifactStore() = default;

  // Nothing if it is absent, or if a file is missing or of the wrong size.
  virtual std::optional<Manifest> find(std::string_view key) const = 0;

  // Takes the artifact in `folder`, which is gone afterwards, and returns its key. It replaces any
  // that had the key. Throws Invalid if the files are not those of the manifest.
  virtual std::string put(const Path& folder, const Watch& watch = {}) = 0;

  // The same, but `folder` stays.
  virtual std::string put_copy(const Path& folder, const Watch& watch = {}) = 0;

  virtual void remove(std::string_view key) = 0;

  // Removes what a killed `put` left outside any artifact, if it began before `cutoff`.
  virtual void remove_leftovers(Time cutoff) = 0;

  // In order of key, with those that are damaged or whose `put` has not ended.
  virtual std::vector<StoredArtifact> list() const = 0;

  // What a worker is given to load it: see LocalCopy.
  virtual std::string location(std::string_view key) const = 0;
};

// `location` is a folder or "s3://bucket/prefix".
std::unique_ptr<ArtifactStore> open_store(std::string_view location);

std::unique_ptr<ArtifactStore> open_folder_store(const Path& root);

uint64_t total_bytes(const Manifest& manifest);

// One that was made without the quality check will not do for whoever wants it.
inline bool suits(const Manifest& stored, bool wants_quality_check) {
  return stored.loss || !wants_quality_check || stored.recipe.profile == "f16" ||
         stored.recipe.profile == kOriginalProfile;
}

// Whether this could be a reuse_key. `require_key` throws Internal if not.
bool is_key(std::string_view text);
std::string require_key(std::string_view text);

}  // namespace paddock::artifacts
