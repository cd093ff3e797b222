#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"

namespace paddock::access {

// The operator's rules. None of them binds an admin.
struct Policy {
  int developer_quota = 10;  // of live submissions, for a key without its own
  int rate_limit = 0;        // requests a minute, for a key without its own; 0 is none

  // What a developer's submission may name, each with all that lies under it.
  std::vector<Path> allowed_folders;
  std::vector<std::string> allowed_endpoints;

  // The server's environment variables that may be sent to an allowed endpoint as its key.
  std::vector<std::string> allowed_key_variables;

  // Links and ".." are resolved first.
  bool allows_folder(const Path& folder) const;
  bool allows_endpoint(std::string_view url) const;
};

}  // namespace paddock::access
