#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "domain/chat/conversation.h"
#include "domain/submission/record.h"

// A reply that says which model wrote it would end the blindness of its battle.
namespace paddock::arena {

inline constexpr std::string_view kHiddenName = "[name]";

// The names that its submitter chose, in lower case: its id, its name and its repo's name.
std::vector<std::string> own_names(const submission::Record& record);

// The reply with kHiddenName for its model's own names, and for the well-known families and their
// makers, whichever model wrote it. So nothing that a submitter chooses changes a rival's reply. A
// name that might be an ordinary word, as "llama" is, goes only after "I am" or the like, as does
// one that the chat has mentioned. One that the persona holds stays, as the bot may be called so.
std::string hide_names(std::string_view reply, const std::vector<std::string>& own,
                       const chat::Conversation& conversation);

}  // namespace paddock::arena
