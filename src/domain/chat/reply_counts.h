#pragma once

#include <cstdint>
#include <string_view>

#include "domain/chat/conversation.h"

namespace paddock::chat {

// What a sample of replies was like. They are sums, so a sample that was put aside can go on.
struct ReplyCounts {
  int64_t asked = 0;
  int64_t blank = 0;  // by is_blank, or not given at all

  // The rest count only replies with text, so that keeping silent improves none of their shares.
  int64_t cut = 0;           // by the token limit, whether or not it was then trimmed
  int64_t repeated = 0;      // by is_repeated
  int64_t with_history = 0;  // the character had spoken before, so there was a turn to repeat
  int64_t repeated_with_history = 0;
  int64_t characters = 0;  // code points, without the spaces around the text
  int64_t squared_characters = 0;

  int64_t with_text() const { return asked - blank; }

  // `reply` is empty if there was none.
  void add(const Conversation& conversation, std::string_view reply, bool is_cut);

  bool operator==(const ReplyCounts&) const = default;
};

}  // namespace paddock::chat
