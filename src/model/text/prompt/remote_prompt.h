#pragma once

#include <string>
#include <vector>

#include "domain/chat/conversation.h"
#include "domain/chat/formatter.h"
#include "domain/chat/prompt_options.h"
#include "model/text/tokenizer/tokenizer.h"

// Conversations for a model behind another server, cut by the same rules as our own prompts.
// Without a tokenizer, a token is taken to be three bytes, which errs on the short side for
// English.
namespace paddock::text {

// For a completions API, by five templates. Throws Invalid for the formatter `model`.
std::string approximate_prompt(const chat::Conversation& conversation,
                               const chat::Formatter& formatter, int max_tokens,
                               const chat::PromptOptions& options = {});

// For a chat API, which applies its own template: only the formatter's truncation rules count.
// Senders' names go into the texts, as few templates read them. `tokenizer` may be null.
std::vector<chat::Message> fit_messages(const chat::Conversation& conversation,
                                        const chat::Formatter& formatter, int max_tokens,
                                        const Tokenizer* tokenizer);

}  // namespace paddock::text
