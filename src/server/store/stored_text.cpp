#include "server/store/stored_text.h"

#include <ranges>
#include <span>

#include "base/strings.h"

namespace paddock::store {
namespace {

constexpr size_t kMaxStoredPersona = 8'000;  // of its memory, and of its prompt
constexpr size_t kMaxStoredName = 256;
constexpr size_t kMaxStoredMessages = 48'000;  // together
constexpr size_t kBytesAroundMessage = 40;

// The texts are stored as JSON, which escapes some bytes.
size_t stored_size(char byte) {
  if (std::string_view("\"\\\n\r\t").contains(byte)) return 2;
  return static_cast<unsigned char>(byte) < ' ' ? 6 : 1;
}

struct Prefix {
  size_t length = 0;
  size_t stored_bytes = 0;
};

Prefix prefix_within(std::string_view text, size_t max_stored_bytes) {
  Prefix prefix;
  for (const char byte : text) {
    if (prefix.stored_bytes + stored_size(byte) > max_stored_bytes) break;
    prefix.stored_bytes += stored_size(byte);
    ++prefix.length;
  }
  return prefix;
}

}  // namespace

std::string stored_part(const std::string& text, size_t max_bytes) {
  const size_t length = prefix_within(text, max_bytes).length;
  return length == text.size() ? text : excerpt(text, length);
}

chat::Conversation stored_part(const chat::Conversation& conversation) {
  chat::Conversation kept{.memory = stored_part(conversation.memory, kMaxStoredPersona),
                          .prompt = stored_part(conversation.prompt, kMaxStoredPersona),
                          .bot_name = stored_part(conversation.bot_name, kMaxStoredName),
                          .user_name = stored_part(conversation.user_name, kMaxStoredName)};
  const auto cut = [](const chat::Message& message) {
    return chat::Message{message.role, stored_part(message.text, kMaxStoredText),
                         stored_part(message.name, kMaxStoredName)};
  };
  // A system message at the start is the persona of an OpenAI chat, so it stays.
  std::span<const chat::Message> messages = conversation.messages;
  if (!messages.empty() && messages.front().role == chat::Role::System) {
    kept.messages.push_back(cut(messages.front()));
    messages = messages.subspan(1);
  }
  size_t bytes = kept.messages.empty()
                     ? 0
                     : prefix_within(kept.messages.front().text, kMaxStoredText).stored_bytes;
  size_t count = 0;
  for (const chat::Message& message : messages | std::views::reverse) {
    bytes += prefix_within(message.text, kMaxStoredText).stored_bytes + kBytesAroundMessage;
    if (!message.name.empty()) {
      bytes += prefix_within(message.name, kMaxStoredName).stored_bytes + kBytesAroundMessage;
    }
    if (bytes > kMaxStoredMessages) break;
    ++count;
  }
  kept.messages.append_range(messages.last(count) | std::views::transform(cut));
  return kept;
}

}  // namespace paddock::store
