#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "artifacts/manifest.h"

namespace paddock::artifacts {

// Keeps artifacts under the reuse_key of their recipe. An artifact is there whole or not at all.
// Any number of threads and processes may share a store.
class ArtifactStore {
 public:
  virtual ~ArtifactStore() = default;

  // Nothing if it is absent, or if a file is missing or of the wrong size.
  virtual std::optional<Manifest> find(std::string_view key) const = 0;

  // Takes the artifact in `folder`, which is gone afterwards, and returns its key. It replaces any
  // that had the key. Throws Invalid if the files are not those of the manifest.
  virtual std::string put(const Path& folder) = 0;

  virtual void remove(std::string_view key) = 0;

  // What a worker is given to load it.
  virtual std::string location(std::string_view key) const = 0;
};

// `put` renames, so its folder must be on the same file system as `root`.
std::unique_ptr<ArtifactStore> open_folder_store(const Path& root);

}  // namespace paddock::artifacts
