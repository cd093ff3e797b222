#pragma once

#include "domain/protocol/reply.h"
#include "model/text/prompt/prompt_builder.h"

namespace paddock::worker {

// Turns a request's input into the prompt for one model. Any number of threads may share one.
class Prompter {
 public:
  // `vocabulary_size` is the model's, which may differ from the tokenizer's.
  Prompter(text::PromptBuilder builder, size_t context_length, size_t vocabulary_size);

  const text::PromptBuilder& builder() const { return builder_; }
  const text::Tokenizer& tokenizer() const { return builder_.tokenizer(); }
  size_t context_length() const { return context_length_; }

  // The request's formatter, resolved, if its input is a conversation.
  chat::Formatter formatter(const protocol::ReplyRequest& request) const;

  // Leaves room for at least one token. Throws Invalid for a raw prompt that is empty or too long,
  // and for a token, there or in logit_bias, that the model lacks.
  text::Prompt prompt(const protocol::ReplyRequest& request) const;

  bool is_in_model(Token token) const;  // a tokenizer may have more

 private:
  text::Prompt raw_prompt(const protocol::ReplyRequest& request) const;
  void check_token(Token token, std::string_view field) const;

  text::PromptBuilder builder_;
  size_t context_length_;
  size_t vocabulary_size_;
  size_t longest_token_bytes_ = 1;
};

}  // namespace paddock::worker
