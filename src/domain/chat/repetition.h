#pragma once

#include <string_view>

#include "domain/chat/conversation.h"

// Whether a reply says something again. Words are as ICU finds them in any script, without case or
// punctuation.
namespace paddock::chat {

// The two have the same words. Or each has five or more, and 70% of the shorter one's pairs of
// neighbouring words are in the other.
bool says_again(std::string_view reply, std::string_view earlier);

// 40% of its words lie in runs of four that it has said before.
bool repeats_itself(std::string_view reply);

// It repeats itself, or says one of the character's turns in the conversation again.
bool is_repeated(std::string_view reply, const Conversation& conversation);

}  // namespace paddock::chat
