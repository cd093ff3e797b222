#pragma once

#include <string_view>

#include "base/json/field_reader.h"
#include "domain/chat/conversation.h"
#include "domain/chat/formatter.h"
#include "domain/chat/generation_params.h"
#include "domain/chat/prompt_options.h"

// The JSON form of the types in chat/. Readers note every fault in the reader's Problems.
namespace paddock::protocol {

// Reads memory, prompt, bot_name and user_name, and the history from either
// `chat_history: [{sender, message}]` or OpenAI's `messages`. A history in which others speak
// beside the user and the bot keeps its senders' names.
chat::Conversation read_conversation(FieldReader& fields);

// Reads continue_final_message and add_generation_prompt, and lays chat_template_kwargs and
// reasoning_effort over the variables that `options` has.
void read_prompt_options(FieldReader& fields, const chat::Conversation& conversation,
                         chat::PromptOptions& options);

// Reads the field `name`: a preset's name, or an object with any of `preset`, the five templates,
// truncate_by_message and truncate_in_steps. An absent field leaves `formatter` as it is.
void read_formatter(FieldReader& fields, std::string_view name, chat::Formatter& formatter);

// Overrides the values that the object in the field "generation_params" gives, and checks ranges.
void read_generation_params(FieldReader& fields, chat::GenerationParams& params);

// Each reads back as it was. A formatter of kind Default is null.
Json to_json(const chat::Conversation& conversation);
Json to_json(const chat::Formatter& formatter);
Json to_json(const chat::GenerationParams& params);

}  // namespace paddock::protocol
