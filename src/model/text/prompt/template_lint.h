#pragma once

#include <span>
#include <string>
#include <vector>

#include "domain/chat/conversation.h"
#include "domain/chat/formatter.h"
#include "model/text/prompt/prompt_builder.h"

namespace paddock::text {

// A short persona chat that uses every template, for previews.
chat::Conversation sample_conversation();

// What is probably not as its author meant in a resolved formatter and its stopping words, one
// sentence for each. `model` may be null, which leaves out the checks that need a tokenizer.
// Throws Invalid if the model's chat template cannot render a chat at all.
std::vector<std::string> lint_formatter(const chat::Formatter& formatter,
                                        std::span<const std::string> stopping_words,
                                        const PromptBuilder* model);

}  // namespace paddock::text
