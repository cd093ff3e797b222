#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/chat/conversation.h"
#include "domain/chat/formatter.h"
#include "model/text/prompt/control_guard.h"
#include "model/text/prompt/truncation.h"

namespace paddock::text {

// A conversation's parts, as one resolved formatter arranges them. All that it puts out is guarded
// text. Its arguments must outlive it, and it must outlive the PromptParts that it returns.
class PromptLayout {
 public:
  // A sender's name goes into the message's text unless the formatter has a place for it. For a
  // chat template, `template_shows_names` says whether it has.
  PromptLayout(const chat::Conversation& conversation, const chat::Formatter& formatter,
               const ControlGuard& guard, bool template_shows_names = false);
  PromptLayout(const PromptLayout&) = delete;
  PromptLayout& operator=(const PromptLayout&) = delete;
  ~PromptLayout() = default;

  // The most of the conversation that fits, by the formatter's rules.
  PromptParts fit(size_t max_tokens, const CountText& count_text,
                  const CountDraft& count_draft) const;
  size_t dropped_messages(const PromptParts& parts) const;

  // By the five templates: all but the response template, and that template.
  std::string transcript(const PromptParts& parts) const;
  std::string response(std::string_view reply = "") const;

  // The same, with the last message as the start of the response.
  std::string continued(PromptParts parts) const;

  // For a chat template or a chat API: the memory and the example are the system message.
  std::vector<chat::Message> messages(const PromptParts& parts) const;

 private:
  std::string response_of(const chat::Message& sender, std::string_view reply) const;
  void fill(std::string& prompt, std::string_view pattern, std::string_view placeholder = "",
            std::string_view value = "", const chat::Message& sender = {}) const;

  const chat::Conversation& conversation_;
  const chat::Formatter& formatter_;
  const ControlGuard& guard_;
  std::optional<std::string> memory_;
  std::vector<chat::Message> system_messages_;  // those that went into the memory
  std::vector<chat::Message> history_;
  chat::Message replier_{chat::Role::Assistant};  // for its name alone
};

}  // namespace paddock::text
