#include "storage/hub/fetch_policy.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/json/json.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "storage/hub/names.h"

namespace paddock::hub {

// The hub ignores the case of a name.
bool Reader::may_borrow_token(std::string_view repo) const {
  const std::string name = to_lower(repo);
  const std::string whole_org = name.substr(0, name.find('/')) + "/*";
  return std::ranges::any_of(allowed_repos, [&](const std::string& pattern) {
    return pattern == "*" || to_lower(pattern) == name || to_lower(pattern) == whole_org;
  });
}

std::string FetchPolicy::encode() const {
  Json json{{"pins", pins}};
  if (reader) {
    json["reader"] = {{"token", reader->token},
                      {"allowed_repos", reader->allowed_repos},
                      {"commits", reader->commits}};
  }
  return dump_json(json);
}

FetchPolicy FetchPolicy::from_environment() {
  const std::optional<std::string> text = environment_variable(kVariable);
  if (!text) return {};
  const Json json = parse_json(*text, kVariable);
  FetchPolicy policy{.pins = json.at("pins")};
  if (const auto found = json.find("reader"); found != json.end()) {
    policy.reader = {found->at("token"), found->at("allowed_repos"), found->at("commits")};
  }
  return policy;
}

void check_repo_pattern(std::string_view pattern) {
  const std::vector<std::string_view> parts = split(pattern, '/');
  const bool names_org = parts.size() == 2 && is_repo_name(parts[0]);
  if (pattern == "*" || (names_org && (parts[1] == "*" || is_repo_name(parts[1])))) return;
  fail(ErrorKind::Invalid, "'{}' is none of org/name, org/* and *", excerpt(pattern));
}

}  // namespace paddock::hub
