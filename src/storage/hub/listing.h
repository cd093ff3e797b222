#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/hub/cache.h"
#include "storage/hub/connection.h"

// What a repository holds. A mirror may serve only part of the hub's API, down to nothing but the
// files themselves, so each question has more than one way of being asked.
namespace paddock::hub {

struct Revision {
  std::string commit;
  std::vector<std::string> names;  // of its files, if the answer had them
};

// Both retry and throw as a Snapshot does.
Revision resolve_revision(const Connection& hub, std::string_view revision);
Listing list_files(const Connection& hub, const Revision& revision);

// Throws the hub's refusal unless it lets this caller download the commit's weights.
void require_download(const Connection& hub, std::string_view commit,
                      const std::vector<ModelFile>& files);

// The hash that a response gives for its file, or "".
std::string hash_in(const http::Response& response);

}  // namespace paddock::hub
