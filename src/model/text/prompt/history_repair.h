#pragma once

#include <span>
#include <string>
#include <vector>

#include "domain/chat/conversation.h"
#include "model/text/prompt/chat_template.h"

namespace paddock::text {

// What strict templates insist on: at most one system message, then user and bot in turn, the user
// first. Neighbours of one role are joined, a later system message counts as the user's, and a
// history that opens with the bot gets a short first turn. With `fold_system`, the system message
// goes into the user's first turn.
std::vector<chat::Message> repair_history(std::span<const chat::Message> messages,
                                          bool fold_system);

// Renders the messages as they are, and repairs them only if the template refuses them or would
// leave the system message out. Throws what the template said to the messages as they were.
std::string render_with_repairs(const ChatTemplate& chat_template,
                                std::span<const chat::Message> messages, bool add_generation_prompt,
                                const ObjectText& kwargs = {});

// Whether the template writes out a user's name.
bool shows_names(const ChatTemplate& chat_template);

}  // namespace paddock::text
