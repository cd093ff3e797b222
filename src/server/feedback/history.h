#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "domain/chat/conversation.h"

// How a request is matched with the replies that were kept before it. Whitespace around a message
// never matters. Each digest covers the user, so no two users' texts match.
namespace paddock::feedback {

// A request's input, in a bounded size.
struct History {
  chat::Conversation conversation;  // as it is stored
  bool is_raw = false;              // a raw prompt, which is then the one message

  std::string digest;  // of the whole input

  // Those of its last few replies, newest first, as `reply_digest` gave them when they were new.
  std::vector<std::string> earlier_replies;

  std::string last_message;  // a digest too
};

History history_of(const chat::Conversation& conversation, std::string_view user_id);
History history_of_raw(std::string_view prompt, std::string_view user_id);

// A named user's reply is known by its text alone, so an app may slide its window or rewrite the
// rest. Without a user the message before it, `last_message`, must match as well.
std::string reply_digest(std::string_view text, std::string_view user_id,
                         std::string_view last_message);

// `last_message` of a history that has been stored.
std::string last_message_of(const chat::Conversation& conversation);

// Keeps one owner's digests from matching another's.
std::string scoped_digest(std::string_view kept_by, std::string_view digest);

// The candidate that follows the end of `earlier_prompt` in `prompt`, if any does.
std::optional<int> candidate_continued(std::string_view prompt, std::string_view earlier_prompt,
                                       std::span<const std::string> candidates);

}  // namespace paddock::feedback
