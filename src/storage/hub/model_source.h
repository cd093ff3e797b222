#pragma once

#include <string>
#include <string_view>

#include "base/os/files.h"

namespace paddock::hub {

// Where a model comes from: a repository on the hub, or a folder on this machine.
struct ModelSource {
  std::string repo;      // "org/name"; for a folder, its last name
  std::string revision;  // a branch, tag or commit; empty for the default, and for a folder
  Path folder;           // absolute; empty for a repository

  bool is_folder() const { return !folder.empty(); }
  bool operator==(const ModelSource&) const = default;
};

// Reads `org/name[@revision]` or a Hugging Face URL, and never looks at the disk.
// Throws Invalid for anything else.
ModelSource parse_repo(std::string_view model);

// As parse_repo, but a folder that exists comes first. Throws NotFound for what can only be a path
// ("./x", "/x") and is no folder.
ModelSource parse_model(std::string_view model);

// What parse_model reads back: "org/name@revision", or the folder's path.
std::string to_string(const ModelSource& source);

// Forty hexadecimal digits.
bool is_commit(std::string_view revision);

}  // namespace paddock::hub
