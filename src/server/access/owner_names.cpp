#include "server/access/owner_names.h"

#include <fmt/format.h>

#include "base/strings.h"
#include "server/store/operations/keys.h"

namespace paddock::access {
namespace {

constexpr std::string_view kUnnamedActor = "an admin";

}  // namespace

bool may_see_name(const Caller& caller, std::string_view owner) {
  return caller.role == Role::Admin || (!caller.voter_id && caller.owner == owner);
}

std::string shown_actor(const Caller& caller, std::string_view actor) {
  return std::string(actor == "arena" || may_see_name(caller, actor) ? actor : kUnnamedActor);
}

ActorMask::ActorMask(store::Sql& sql, const Caller& caller) {
  if (caller.role == Role::Admin) return;
  for (const store::KeyRow& key : store::list_keys(sql)) {
    if (parse_role(key.role) == Role::Admin && !may_see_name(caller, key.owner)) {
      hidden_.push_back(key.owner);
    }
  }
}

std::string ActorMask::apply(std::string_view text) const {
  std::string shown = fmt::format("{}:", text);
  for (const std::string& name : hidden_) {
    shown = replace_all(shown, fmt::format(" by {}:", name), fmt::format(" by {}:", kUnnamedActor));
  }
  shown.pop_back();
  return shown;
}

}  // namespace paddock::access
