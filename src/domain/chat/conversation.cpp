#include "domain/chat/conversation.h"

#include <utility>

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

void move_name_into_text(Message& message) {
  if (!message.name.empty()) message.text = std::exchange(message.name, "") + ": " + message.text;
}

}  // namespace paddock::chat
