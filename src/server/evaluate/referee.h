#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "domain/chat/conversation.h"

// Has a chat model say which of two replies is the better.
namespace paddock::evaluate {

// ByPosition is a judge's that named the same place both ways round, which says nothing of the
// replies.
enum class Choice { A, B, Tie, ByPosition };

// Sends the judge one message, and gives its answer.
using AskJudge = std::function<std::string(const std::string& question)>;

// Judges favour a position, so it is asked both ways round, and a reply wins only if it wins twice.
// Nothing if either answer is unclear.
std::optional<Choice> judge_both_ways(const AskJudge& ask, const chat::Conversation& conversation,
                                      std::string_view reply_a, std::string_view reply_b);

// Reads "A", "**B**", "Reply B is better." or "tie". Nothing if it names none, or more than one.
std::optional<Choice> read_choice(std::string_view answer);

}  // namespace paddock::evaluate
