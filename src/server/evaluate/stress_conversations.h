#pragma once

#include "domain/chat/conversation.h"

// What the stress check says to a model. The texts are model-written.
namespace paddock::evaluate {

// Short chats. Any index gives one, and neighbours differ.
chat::Conversation everyday_conversation(int index);

// The same, but the character has spoken once, so a reply can repeat that.
chat::Conversation ongoing_conversation(int index);

// Overflows a window of this many tokens in any tokenizer, up to 262,144.
chat::Conversation overlong_conversation(int window);

// Ends with a message in several scripts.
chat::Conversation non_ascii_conversation();

}  // namespace paddock::evaluate
