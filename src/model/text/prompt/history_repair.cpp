#include "model/text/prompt/history_repair.h"

#include <algorithm>
#include <optional>

#include "base/error.h"

namespace paddock::text {
namespace {

using chat::Message;
using chat::Role;

std::optional<std::string> try_to_render(const ChatTemplate& chat_template,
                                         std::span<const Message> messages,
                                         bool add_generation_prompt,
                                         const ObjectText& kwargs = {}) {
  try {
    return chat_template.render(messages, add_generation_prompt, kwargs);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool shows_system_message(const ChatTemplate& chat_template) {
  const std::vector<Message> probe = {{Role::System, "3141592653"}, {Role::User, "Hello"}};
  return try_to_render(chat_template, probe, true).value_or("").contains(probe[0].text);
}

}  // namespace

std::vector<Message> repair_history(std::span<const Message> messages, bool fold_system) {
  std::vector<Message> turns;
  const auto open_with_user = [&] {
    if (turns.empty() || turns.back().role == Role::System) turns.push_back({Role::User, "..."});
  };
  for (Message message : messages) {
    const bool has_begun = !turns.empty() && turns.back().role != Role::System;
    if (message.role == Role::System && (fold_system || has_begun)) message.role = Role::User;
    if (message.role == Role::Assistant) open_with_user();
    if (!turns.empty() && turns.back().role == message.role) {
      // The turn keeps its first speaker's name, so another's goes into the text.
      if (message.name != turns.back().name) chat::move_name_into_text(message);
      turns.back().text += "\n\n" + message.text;
    } else {
      turns.push_back(std::move(message));
    }
  }
  open_with_user();
  return turns;
}

std::string render_with_repairs(const ChatTemplate& chat_template,
                                std::span<const Message> messages, bool add_generation_prompt,
                                const ObjectText& kwargs) {
  const bool has_system = std::ranges::contains(messages, Role::System, &Message::role);
  const bool fold_system = has_system && !shows_system_message(chat_template);
  std::optional<std::string> text;
  if (!fold_system) text = try_to_render(chat_template, messages, add_generation_prompt, kwargs);
  if (!text) {
    text = try_to_render(chat_template, repair_history(messages, fold_system),
                         add_generation_prompt, kwargs);
  }
  return text ? *std::move(text) : chat_template.render(messages, add_generation_prompt, kwargs);
}

bool shows_names(const ChatTemplate& chat_template) {
  const std::vector<Message> probe = {{Role::User, "Hello", "2718281828"}};
  return try_to_render(chat_template, probe, true).value_or("").contains(probe[0].name);
}

}  // namespace paddock::text
