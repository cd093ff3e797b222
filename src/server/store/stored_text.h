#pragma once

#include <cstddef>
#include <string>

#include "domain/chat/conversation.h"

// How much is kept of what was said, in battles and in kept replies. Sizes are as stored, in JSON.
namespace paddock::store {

inline constexpr size_t kMaxStoredText = 16'000;  // of a reply or a message

// The text, or its start and "...".
std::string stored_part(const std::string& text, size_t max_bytes = kMaxStoredText);

// 65 kB at most: the start of the persona, and the newest messages.
chat::Conversation stored_part(const chat::Conversation& conversation);

}  // namespace paddock::store
