#include "server/access/caller.h"

#include "base/enum_names.h"
#include "base/error.h"

namespace paddock::access {

constexpr auto kRoleNames = enum_names<Role>("admin", "developer", "app", "voter");

std::string_view to_string(Role role) { return kRoleNames.of(role); }

std::optional<Role> parse_role(std::string_view name) { return kRoleNames.parse(name); }

Role role_needed(Action action) {
  switch (action) {
    case Action::Vote:
      return Role::Voter;
    case Action::Chat:
    case Action::Monitor:
      return Role::App;
    case Action::Read:
    case Action::Submit:
    case Action::Manage:
      return Role::Developer;
    case Action::Administer:
      break;
  }
  return Role::Admin;
}

bool has_role_for(const Caller& caller, Action action) {
  return caller.role <= role_needed(action);
}

void require_role(const Caller& caller, Action action) {
  if (has_role_for(caller, action)) return;
  if (caller.role == Role::Voter) {
    fail(ErrorKind::Denied, "an invite allows voting alone; ask an admin for a key");
  }
  fail(ErrorKind::Denied, "this needs {} key, and yours has the role {}; ask an admin for one",
       role_needed(action) == Role::Admin ? "an admin's" : "a developer's", to_string(caller.role));
}

bool may_act_on(const Caller& caller, Action action, std::string_view owner) {
  return has_role_for(caller, action) && (caller.role != Role::Developer || owner == caller.owner);
}

}  // namespace paddock::access
