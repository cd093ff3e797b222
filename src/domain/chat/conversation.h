#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace paddock::chat {

enum class Role { System, User, Assistant };

// OpenAI's names. "developer" reads as System.
std::string_view to_string(Role role);
std::optional<Role> parse_role(std::string_view name);

inline constexpr size_t kMaxSenderName = 256;  // in bytes

struct Message {
  Role role = Role::User;
  std::string text;
  std::string name;  // of its sender, where the role alone does not say who that is

  bool operator==(const Message&) const = default;
};

// For a format that has no place for a name: "Ivo" and "Tea?" become "Ivo: Tea?".
void move_name_into_text(Message& message);

// What a reply is wanted to, before any formatting. It holds both shapes of request: a persona chat
// fills every field, and an OpenAI chat `messages` alone, its system messages among them.
struct Conversation {
  std::string memory;  // who the bot is
  std::string prompt;  // an example of how it talks
  std::string bot_name = "Bot";
  std::string user_name = "User";
  std::vector<Message> messages;  // oldest first

  // The role of a persona chat's message: any sender but the bot is a user.
  Role role_of(std::string_view sender) const {
    return sender == bot_name ? Role::Assistant : Role::User;
  }

  bool operator==(const Conversation&) const = default;
};

}  // namespace paddock::chat
