#include "model/text/prompt/remote_prompt.h"

#include "model/text/prompt/prompt_layout.h"

namespace paddock::text {
namespace {

size_t guess_tokens(std::string_view text) { return (text.size() + 2) / 3; }

}  // namespace

std::string approximate_prompt(const chat::Conversation& conversation,
                               const chat::Formatter& formatter, int max_tokens,
                               const chat::PromptOptions& options) {
  const chat::Formatter resolved = chat::resolve(formatter, false);
  const ControlGuard no_controls;
  const PromptLayout layout(conversation, resolved, no_controls);
  const auto render = [&](const PromptParts& parts) {
    if (options.continues_last_turn) return layout.continued(parts);
    return layout.transcript(parts) + layout.response();
  };
  return render(layout.fit(max_tokens, guess_tokens,
                           [&](const PromptParts& parts) { return guess_tokens(render(parts)); }));
}

std::vector<chat::Message> fit_messages(const chat::Conversation& conversation,
                                        const chat::Formatter& formatter, int max_tokens,
                                        const Tokenizer* tokenizer) {
  constexpr size_t kMarkupTokens = 5;  // around each message, as ChatML and Llama 3 have it
  const chat::Formatter resolved = chat::resolve(formatter, true);
  const chat::Formatter rules{.kind = chat::Formatter::Kind::Model,
                              .truncate_by_message = resolved.truncate_by_message,
                              .truncate_in_steps = resolved.truncate_in_steps};
  const ControlGuard no_controls;
  const PromptLayout layout(conversation, rules, no_controls);
  const auto count = [&](std::string_view text) {
    return tokenizer ? tokenizer->encode(text, Controls::AsText).size() : guess_tokens(text);
  };
  auto messages = layout.messages(layout.fit(max_tokens, count, [&](const PromptParts& parts) {
    size_t tokens = 0;
    for (const auto& message : layout.messages(parts)) {
      tokens += count(message.text) + kMarkupTokens;
    }
    return tokens;
  }));
  // All that is left is a lone bot's, which tells the model nothing and which a server may refuse.
  for (chat::Message& message : messages) message.name.clear();
  return messages;
}

}  // namespace paddock::text
