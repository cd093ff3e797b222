#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/database.h"

namespace paddock::store {

// A worker that runs for a submission.
struct Instance {
  std::string submission_id;
  std::string url;
  Time started;

  bool operator==(const Instance&) const = default;
};

// Replaces the rows of one server, and drops those of any server whose lease has run out.
void publish_instances(Sql& sql, std::string_view server_id, std::span<const Instance> instances,
                       Time now, Time lease_until);

// Both are of all servers, oldest first.
std::vector<Instance> list_instances(Sql& sql, std::string_view submission_id, Time now);
std::vector<Instance> list_all_instances(Sql& sql, Time now);

}  // namespace paddock::store
