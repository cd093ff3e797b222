#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json/json.h"
#include "server/access/caller.h"
#include "server/store/operations/keys.h"

namespace paddock::access {

// The owner of the first key, and of what commands on the server's own machine submit.
inline constexpr std::string_view kFirstAdmin = "admin";

struct KeyRequest {
  std::string owner;  // keys with one owner share their submissions
  Role role = Role::Developer;
  std::string label;
  std::optional<int> rate_limit;  // requests a minute; 0 is none
  std::optional<int> quota;       // of live submissions; for an invite, of voters
};

// Throws one Invalid error that lists every faulty field.
KeyRequest read_key_request(const Json& body);

// 192 random bits, which is why a plain SHA-256 is enough to store.
std::string new_secret();

store::KeyRow issue_key(store::Sql& sql, const KeyRequest& request, std::string_view secret,
                        Time now);

// Takes effect on every server with the next request. Throws NotFound, or Invalid for the last
// admin key.
store::KeyRow revoke_key(store::Database& database, std::string_view id, Time now);

Json to_json(const store::KeyRow& key);

}  // namespace paddock::access
