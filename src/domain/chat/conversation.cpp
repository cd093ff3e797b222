#include "domain/chat/conversation.h"

namespace paddock::chat {

std::string_view to_string(Role role) {
  if (role == Role::System) return "system";
  return role == Role::User ? "user" : "assistant";
}

std::optional<Role> parse_role(std::string_view name) {
  if (name == "system" || name == "developer") return Role::System;
  if (name == "user") return Role::User;
  if (name == "assistant") return Role::Assistant;
  return std::nullopt;
}

}  // namespace paddock::chat
