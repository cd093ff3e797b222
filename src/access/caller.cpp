#include "access/caller.h"

namespace paddock::access {

std::string_view to_string(Role role) {
  if (role == Role::Admin) return "admin";
  return role == Role::Developer ? "developer" : "app";
}

std::optional<Role> parse_role(std::string_view name) {
  for (const Role role : {Role::Admin, Role::Developer, Role::App}) {
    if (to_string(role) == name) return role;
  }
  return std::nullopt;
}

Role role_needed(Action action) {
  switch (action) {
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

}  // namespace paddock::access
