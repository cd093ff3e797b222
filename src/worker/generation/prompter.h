#pragma once

#include <mutex>
#include <optional>

#include "domain/protocol/reply.h"
#include "model/text/grammar/json_matcher.h"
#include "model/text/prompt/prompt_builder.h"
#include "model/text/thoughts/thinking.h"

namespace paddock::worker {

// Turns a request's input into the prompt for one model. Any number of threads may share one.
class Prompter {
 public:
  // `vocabulary_size` is the model's, which may differ from the tokenizer's.
  Prompter(text::PromptBuilder builder, size_t context_length, size_t vocabulary_size);

  const text::PromptBuilder& builder() const { return builder_; }
  const text::Tokenizer& tokenizer() const { return builder_.tokenizer(); }
  const text::Thinking& thinking() const { return thinking_; }
  size_t context_length() const { return context_length_; }

  // The request's formatter, resolved, if its input is a conversation.
  chat::Formatter formatter(const protocol::ReplyRequest& request) const;

  // Leaves room for at least one token. Throws Invalid for a raw prompt that is empty or too long,
  // and for a token, there or in logit_bias, that the model lacks.
  text::Prompt prompt(const protocol::ReplyRequest& request) const;

  // For a request with a schema. Throws Invalid if that cannot be enforced.
  std::optional<text::JsonMatcher> matcher(const protocol::ReplyRequest& request) const;

  bool is_in_model(Token token) const;  // a tokenizer may have more

 private:
  text::Prompt raw_prompt(const protocol::ReplyRequest& request) const;
  void open_thought(text::Prompt& prompt) const;
  void check_token(Token token, std::string_view field) const;

  text::PromptBuilder builder_;
  text::Thinking thinking_;
  size_t context_length_;
  size_t vocabulary_size_;
  size_t longest_token_bytes_ = 1;
  mutable std::once_flag has_grammars_;  // most workers never need them
  mutable std::optional<text::JsonGrammars> grammars_;
};

}  // namespace paddock::worker
