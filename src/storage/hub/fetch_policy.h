#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace paddock::hub {

// A model's name, as to_string writes it -> the commit, or the folder's hash, that it must have.
using Pins = std::map<std::string, std::string>;

// Someone who shares the cache but not the server's token. The cache shows what anyone has fetched,
// so the hub is asked whether this reader may have it.
struct Reader {
  std::string token;                       // their own, if any
  std::vector<std::string> allowed_repos;  // for which they may borrow the server's
  std::set<std::string> commits;           // that they have been found to have access to before

  bool may_borrow_token(std::string_view repo) const;
  bool operator==(const Reader&) const = default;
};

// What a server binds its children's fetches to.
struct FetchPolicy {
  static constexpr const char* kVariable = "PADDOCK_FETCH_POLICY";

  Pins pins;
  std::optional<Reader> reader;  // absent for one who may use all that the server has

  std::string encode() const;
  static FetchPolicy from_environment();

  bool operator==(const FetchPolicy&) const = default;
};

// Throws Invalid unless it is "org/name", "org/*" or "*".
void check_repo_pattern(std::string_view pattern);

}  // namespace paddock::hub
