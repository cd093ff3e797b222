#include "model/scoring/ranking/recent_part.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/encoding/unicode.h"
#include "base/encoding/utf8.h"

namespace paddock::scoring {
namespace {

constexpr size_t kRecentTurns = 16;
constexpr size_t kBytesOfEachEnd = 2048;

std::string shortened(std::string_view text) {
  return to_valid_utf8(ends_of(composed(text), kBytesOfEachEnd));
}

}  // namespace

chat::Conversation recent_part(const chat::Conversation& conversation) {
  std::string persona;
  const auto add_to_persona = [&](std::string_view text) {
    if (!persona.empty() && !text.empty()) persona += "\n\n";
    persona += text;
  };
  add_to_persona(conversation.memory);
  add_to_persona(conversation.prompt);
  for (const auto& [role, text, name] : conversation.messages) {
    if (role == chat::Role::System) add_to_persona(text);
  }

  chat::Conversation recent{.memory = shortened(persona),
                            .bot_name = conversation.bot_name,
                            .user_name = conversation.user_name};
  for (const auto& [role, text, name] : conversation.messages | std::views::reverse) {
    if (recent.messages.size() == kRecentTurns) break;
    if (role != chat::Role::System) recent.messages.push_back({role, shortened(text)});
  }
  std::ranges::reverse(recent.messages);
  return recent;
}

std::string ends_of(std::string_view text, size_t bytes) {
  if (text.size() <= 2 * bytes) return std::string(text);
  return fmt::format("{} {}", text.substr(0, bytes), text.substr(text.size() - bytes));
}

}  // namespace paddock::scoring
