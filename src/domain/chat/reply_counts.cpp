#include "domain/chat/reply_counts.h"

#include <unicode/utf8.h>

#include <algorithm>

#include "base/strings.h"
#include "domain/chat/blank.h"
#include "domain/chat/repetition.h"

namespace paddock::chat {

void ReplyCounts::add(const Conversation& conversation, std::string_view reply, bool is_cut) {
  ++asked;
  if (is_blank(reply)) {
    ++blank;
    return;
  }
  const bool repeats = is_repeated(reply, conversation);
  const bool has_history =
      std::ranges::contains(conversation.messages, Role::Assistant, &Message::role);
  if (is_cut) ++cut;
  if (repeats) ++repeated;
  if (has_history) ++with_history;
  if (has_history && repeats) ++repeated_with_history;
  const int64_t length =
      std::ranges::count_if(trim(reply), [](char byte) { return !U8_IS_TRAIL(byte); });
  characters += length;
  squared_characters += length * length;
}

}  // namespace paddock::chat
