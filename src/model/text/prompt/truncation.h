#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "domain/chat/conversation.h"

namespace paddock::text {

// Anything longer than this is taken not to fit, without being counted.
inline constexpr size_t kMaxBytesPerToken = 32;

// The part of a conversation that goes into a prompt. It points into texts that outlive it.
struct PromptParts {
  // Where absent, even the template around it is left out.
  std::optional<std::string_view> memory;
  std::optional<std::string_view> example;

  std::span<const chat::Message> history;
  size_t cut = 0;  // bytes that the first message has lost from its start

  std::string_view text_of(size_t message) const {
    return std::string_view(history[message].text).substr(message == 0 ? cut : 0);
  }
};

struct Window {
  size_t tokens = 0;
  size_t memory_tokens = 0;  // what the memory's text is cut to once the whole does not fit
  bool by_message = true;
  bool in_steps = false;
};

using CountText = std::function<size_t(std::string_view)>;
using CountDraft = std::function<size_t(const PromptParts&)>;

// The longest start of `text` that has at most this many tokens.
std::string_view keep_start(std::string_view text, size_t max_tokens, const CountText& count);

// Cuts a draft until its prompt fits: the memory to its share, then the example, then the oldest
// history. The newest message goes last, from its start. However long the conversation is, only
// text of about the window's size is counted. Throws Invalid if nothing fits.
PromptParts truncate(PromptParts parts, const Window& window, const CountText& count_text,
                     const CountDraft& count_draft);

}  // namespace paddock::text
