#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "domain/chat/conversation.h"
#include "domain/chat/formatter.h"
#include "domain/chat/prompt_options.h"
#include "model/text/tokenizer/tokenizer.h"

namespace paddock::text {

class ChatTemplate;

struct Prompt {
  std::vector<Token> tokens;
  std::string text;
  size_t dropped_messages = 0;
};

// A decoder scores candidate i by reading `context` and then `endings[i]`. No ending is empty.
struct RewardInput {
  std::vector<Token> context;
  std::vector<std::vector<Token>> endings;
};

// Formats conversations for one model and fits them to a number of tokens. Whatever comes from a
// conversation or a candidate stays text: it is never a control token or a placeholder.
// Any number of threads may share one. Each call resolves the formatter as chat::resolve does, and
// throws Invalid if the chat template fails or if even an empty conversation does not fit.
class PromptBuilder {
 public:
  // Reads the tokenizer and the chat template. A broken template fails only when it is used.
  explicit PromptBuilder(const Path& folder, const TokenizerOptions& options = {});
  PromptBuilder(PromptBuilder&&) noexcept;
  PromptBuilder& operator=(PromptBuilder&&) noexcept;
  ~PromptBuilder();

  const Tokenizer& tokenizer() const { return tokenizer_; }
  bool has_chat_template() const { return chat_template_ != nullptr; }
  const ChatTemplate* chat_template() const { return chat_template_.get(); }

  // The prompt that the bot's next message continues. It has at least one token. Thinking is off
  // unless the options switch it on.
  Prompt build(const chat::Conversation& conversation, const chat::Formatter& formatter,
               int max_tokens, const chat::PromptOptions& options = {}) const;

  // For a decoder reward model: the conversation, cut once so that it fits beside the longest
  // candidate, and each candidate as the bot's next message, or after the response template.
  RewardInput build_reward_input(const chat::Conversation& conversation,
                                 const chat::Formatter& formatter,
                                 std::span<const std::string> candidates, int max_tokens) const;

  // The same for an encoder: for each candidate, the pair of the conversation and the candidate.
  std::vector<Encoding> build_reward_pairs(const chat::Conversation& conversation,
                                           const chat::Formatter& formatter,
                                           std::span<const std::string> candidates,
                                           int max_tokens) const;

 private:
  class Assembly;

  Tokenizer tokenizer_;
  std::unique_ptr<const ChatTemplate> chat_template_;
};

}  // namespace paddock::text
