#pragma once

#include <memory>
#include <string_view>

#include "base/os/files.h"

namespace paddock::artifacts {

bool is_s3(std::string_view location);

// The files at a store's location, in a folder on this machine for as long as this lives. A folder
// is its own copy. From S3 they come through a cache that all of a user's processes share.
class LocalCopy {
 public:
  enum class Of {
    Artifact,   // checked against its manifest
    Folder,     // of a FileStore
    Tokenizer,  // either of those, but only the files that `is_tokenizer_file`
  };

  // Throws NotFound if S3 has nothing there, and Invalid if what it has is damaged.
  LocalCopy(std::string_view location, Of what);

  const Path& folder() const { return folder_; }

 private:
  Path folder_;
  std::shared_ptr<void> use_;  // keeps the cache from dropping it
};

// A tokenizer, a template or a configuration, as opposed to weights.
bool is_tokenizer_file(const Path& name);

}  // namespace paddock::artifacts
