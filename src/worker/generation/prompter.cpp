#include "worker/generation/prompter.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "domain/chat/window.h"

namespace paddock::worker {

Prompter::Prompter(text::PromptBuilder builder, size_t context_length, size_t vocabulary_size)
    : builder_(std::move(builder)),
      thinking_(builder_.tokenizer(), builder_.chat_template()),
      context_length_(context_length),
      vocabulary_size_(vocabulary_size) {
  for (Token token = 0; std::cmp_less(token, tokenizer().vocabulary_size()); ++token) {
    longest_token_bytes_ = std::max(longest_token_bytes_, tokenizer().spelling(token).size());
  }
}

chat::Formatter Prompter::formatter(const protocol::ReplyRequest& request) const {
  if (!std::holds_alternative<chat::Conversation>(request.input)) return {};
  return chat::resolve(request.formatter, builder_.has_chat_template());
}

text::Prompt Prompter::prompt(const protocol::ReplyRequest& request) const {
  for (const auto& [token, bias] : request.logit_bias) check_token(token, "logit_bias");
  const auto* conversation = std::get_if<chat::Conversation>(&request.input);
  text::Prompt prompt =
      conversation == nullptr
          ? raw_prompt(request)
          : builder_.build(*conversation, request.formatter,
                           static_cast<int>(chat::prompt_window(request.params, context_length_)),
                           request.prompt_options);
  if (conversation != nullptr && request.json_schema && request.prompt_options.wants_thinking()) {
    open_thought(prompt);
  }
  for (const Token token : prompt.tokens) check_token(token, "the prompt");
  return prompt;
}

// A schema leaves the model no way to open one itself.
void Prompter::open_thought(text::Prompt& prompt) const {
  const text::ThoughtMarks* marks = thinking_.own_marks();
  if (marks == nullptr || thinking_.after_prompt(prompt.text).marks() != nullptr) return;
  const std::vector<Token> opening = tokenizer().encode(marks->open, text::Controls::Allowed);
  if (prompt.tokens.size() + opening.size() >= context_length_) return;
  prompt.tokens.append_range(opening);
  prompt.text += marks->open;
}

std::optional<text::JsonMatcher> Prompter::matcher(const protocol::ReplyRequest& request) const {
  if (!request.json_schema) return std::nullopt;
  std::call_once(has_grammars_, [&] { grammars_.emplace(tokenizer(), vocabulary_size_); });
  return grammars_->compile(request.json_schema->json());
}

text::Prompt Prompter::raw_prompt(const protocol::ReplyRequest& request) const {
  const size_t max = std::min<size_t>(request.params.max_input_tokens, context_length_ - 1);
  const auto refuse = [&](const std::string& length) {
    fail(ErrorKind::Invalid,
         "the prompt has {} tokens, and at most {} are allowed; shorten it, or send a chat, which "
         "is cut to fit",
         length, max);
  };

  text::Prompt prompt;
  const auto* text = std::get_if<std::string>(&request.input);
  if (text != nullptr) {
    // Tokenizing megabytes only to refuse them would take seconds.
    if (text->size() > max * longest_token_bytes_) refuse(fmt::format("more than {}", max));
    prompt = {.tokens = tokenizer().encode_prompt(*text), .text = *text};
  } else {
    prompt.tokens = std::get<std::vector<Token>>(request.input);
  }
  if (prompt.tokens.size() > max) refuse(std::to_string(prompt.tokens.size()));
  if (text == nullptr) prompt.text = tokenizer().decode(prompt.tokens);
  if (prompt.tokens.empty() && tokenizer().bos()) prompt.tokens = {*tokenizer().bos()};
  if (prompt.tokens.empty()) fail(ErrorKind::Invalid, "the prompt is empty; give text to continue");
  return prompt;
}

bool Prompter::is_in_model(Token token) const {
  return token >= 0 && std::cmp_less(token, vocabulary_size_);
}

void Prompter::check_token(Token token, std::string_view field) const {
  if (is_in_model(token)) return;
  fail(ErrorKind::Invalid, "{} holds token {}, but this model's ids run from 0 to {}", field, token,
       vocabulary_size_ - 1);
}

}  // namespace paddock::worker
