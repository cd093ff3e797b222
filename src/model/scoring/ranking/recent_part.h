#pragma once

#include <string>
#include <string_view>

#include "domain/chat/conversation.h"

namespace paddock::scoring {

// All that a reward head reads of a conversation, so that ranking takes a bounded time: the last
// 16 turns, and in `memory` the persona, with the example prompt and every system message. Long
// texts keep their two ends, and accents are composed.
chat::Conversation recent_part(const chat::Conversation& conversation);

// The text, or if it is longer than twice `bytes`, that much of each end.
std::string ends_of(std::string_view text, size_t bytes);

}  // namespace paddock::scoring
